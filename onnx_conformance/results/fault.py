"""What tells one fault of a case from another, as baselines and results store it."""

import re
from collections.abc import Iterable
from typing import Self

import msgspec

from onnx_conformance.oracle.verdict import FAULTS, VERDICTS

# The sketches of 1,000 real faults moved by under 1e-5 when their constants moved by one unit.
TOLERANCE = 1e-4
Witness = dict[str, str | list[str]]
"""Each input's shape and first values; a list for a sequence."""

_PARTICULARS = re.compile(
    r"""
      \[ONNXRuntimeError\]\ :\ \d+\ :\ \w+\ :
    | \S+\.(cc|cpp|h):\d+\ (\S+\ )*?\S*::[^\s(]+        # A C++ function, as each compiler
      (\(.*?\)(\ const)?(\ \[with.*?\])?)?              # spells it.
    | \ ==>\ Context:.*
    | \bSIG[A-Z]+\b.*                                   # A memory fault may end in any signal.
    | ,\ node\ name:[^)]* | \(\S+\.py\)
    | (?<!\w)'[^']*' | "[^"]*" | <\w+>
    | (?![\w<>]+\ \(\S+\.py\))[\w.:-]*[\d_/\\][\w.:/\\-]*  # Not the function that raised.
    """,
    re.VERBOSE,
)
_MOST_WORDS = 24


class Fault(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    graph: str = ""
    """In a case of several independent graphs, the first output of this one."""
    verdict: str
    flaky: bool = False
    """It shows in some calls only, or differs between them. Nothing more is then recorded."""
    symptoms: tuple[str, ...] = ()
    """The words of an error, or each change of the interface."""
    behind: str | None = None
    error: tuple[float, ...] = ()
    """A sketch of how the outputs differ from the original's, on inputs that never change."""
    witness: Witness = {}
    """The input on which the fault was first seen."""
    witness_error: tuple[float, ...] = ()
    tolerance: float = TOLERANCE

    def __post_init__(self) -> None:
        if self.verdict not in VERDICTS:
            raise ValueError(f'"verdict" is {self.verdict!r}, not one of {", ".join(VERDICTS)}')

    def covers(self, other: Self) -> bool:
        """Whether the other is this fault, or what is left of it."""
        if (self.graph, self.verdict) != (other.graph, other.verdict):
            return False
        if self.flaky or other.flaky:
            return self.flaky
        is_said_alike = (
            set(other.symptoms) <= set(self.symptoms) if other.symptoms else not self.symptoms
        )
        hides_another = other.behind in FAULTS and other.behind != self.behind
        errors = [(self.error, other.error)]
        if self.witness == other.witness:
            errors.append((self.witness_error, other.witness_error))
        # Numbers that either lacks are not compared.
        gaps = (abs(a - b) for pair in errors for a, b in zip(*pair, strict=False))
        return is_said_alike and not hides_another and max(gaps, default=0) <= self.tolerance

    def as_flaky(self) -> "Fault":
        return Fault(graph=self.graph, verdict=self.verdict, flaky=True)


def in_order(faults: Iterable[Fault]) -> tuple[Fault, ...]:
    return tuple(sorted(faults, key=lambda it: (it.graph, it.verdict)))


def symptom_of(message: str) -> str:
    """Its first words, without names, numbers and paths. Baselines hold these, so it stays so."""
    words = re.findall(r"\w+", _PARTICULARS.sub(" ", message.partition("\n")[0]))
    return " ".join(words[:_MOST_WORDS])
