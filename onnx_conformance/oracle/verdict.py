"""What the oracle says about a pair of models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray

FAULTS = ("invalid", "interface", "shape", "dtype", "values", "crash", "timeout")
VERDICTS = ("equal", *FAULTS, "undecided")


@dataclass(frozen=True)
class WrongElements:
    """The elements of one output tensor that nothing explains, on `Verdict.inputs`."""

    output: str
    path: str
    """Empty for a tensor, `[2]` in a sequence, and `.keys` or `.values` in a map."""
    indices: NDArray[Any]
    """Into the flattened tensor; only the worst are kept."""
    tolerances: NDArray[Any]
    """Absolute, one for each index."""
    expected: NDArray[Any]
    actual: NDArray[Any]
    shape: Sequence[int] = ()
    """Of the whole tensor."""


class Verdict(str):
    """One of `VERDICTS`, with its evidence. It is true only where it is `equal`."""

    detail: str
    first_difference: str | None
    inputs: Mapping[str, Any] | None
    """The inputs that show the fault, where it takes a run to show it."""
    tolerances: Mapping[str, float]
    """For each float output that differs, the absolute difference that rounding explains."""
    wrong_elements: Sequence[WrongElements]
    evidence: Mapping[str, Any]
    """What the checks tried and measured, as `compare --json` prints it."""

    def __new__(
        cls,
        word: str,
        detail: str = "",
        first_difference: str | None = None,
        inputs: Mapping[str, Any] | None = None,
        tolerances: Mapping[str, float] | None = None,
        wrong_elements: Sequence[WrongElements] = (),
        evidence: Mapping[str, Any] | None = None,
    ) -> Self:
        if word not in VERDICTS:
            raise ValueError(f"{word!r} is not a verdict")
        self = super().__new__(cls, word)
        self.detail = detail
        self.first_difference = first_difference
        self.inputs = inputs
        self.tolerances = tolerances or {}
        self.wrong_elements = tuple(wrong_elements)
        self.evidence = evidence or {}
        return self

    @property
    def verdict(self) -> str:
        """The bare word, under the name that it has in JSON."""
        return str(self)

    @property
    def origin(self) -> str | None:
        """For a fault under a runtime: `transformation` or `kernel`."""
        return self.evidence.get("origin")

    @property
    def is_fault(self) -> bool:
        return self in FAULTS

    @property
    def message(self) -> str:
        return f"{self}: {self.detail}" if self.detail else str(self)

    def __bool__(self) -> bool:
        return self == "equal"

    def __repr__(self) -> str:
        return f"<Verdict {self.message}>"
