"""What the tests of a run have found, on its way to the controller and summed up there."""

from collections import Counter
from typing import Any, Self

import msgspec
import pytest

from onnx_conformance.results import Result

NOTES_ATTRIBUTE = "conformance_notes"
MISSED_ATTRIBUTE = "conformance_missed"
Key = tuple[str, str]


class Notes(msgspec.Struct, omit_defaults=True):
    """Of one test, of one process, or of all that have ended."""

    results: list[Result] = []
    known: list[Result] = []
    """The results of the optimizer that `--against` names."""
    varied: list[Result] = []
    """The baseline's entries for the cases that differed when they were repeated."""
    failed: list[tuple[Key, str]] = []
    """Each case that the gate failed, and why."""
    passed_on_repeat: list[Key] = []
    """The flaky cases that passed only when they were repeated."""
    reproducers: list[tuple[Key, dict[str, bytes]]] = []
    drawn: list[str] = []
    """The transforms of whose strategy every draw was judged."""
    goldens: list[tuple[str, str]] = []
    """What `--update-golden` did with each key, or `checked`."""
    left_out: list[str] = []
    """A reason for each case."""
    declined: int = 0
    unsupported: list[tuple[str, str, int]] = []
    """For each graph that a runtime refused: the operator, its types and the opset."""
    fired: list[str] = []
    """A pass for each case in which it fired."""
    passes: set[str] = set()
    optimizers: set[tuple[str, str, str]] = set()
    """The spec, version and label of what was judged."""
    warnings: set[str] = set()
    cache_hits: int = 0
    cache_misses: int = 0

    @property
    def reach(self) -> dict[str, int]:
        counts = Counter(self.fired)
        return {name: counts[name] for name in sorted(self.passes)}

    def add(self, other: Self) -> None:
        for name in self.__struct_fields__:
            ours, theirs = getattr(self, name), getattr(other, name)
            if isinstance(ours, set):
                ours |= theirs
            else:
                ours += theirs
            setattr(self, name, ours)

    def packed(self) -> Any:
        """In the types that xdist can carry."""
        return msgspec.to_builtins(self, builtin_types=[bytes])

    @classmethod
    def unpacked(cls, fields: Any) -> Self:
        return msgspec.convert(fields, cls, builtin_types=[bytes])


NOTES_KEY = pytest.StashKey[Notes]()
