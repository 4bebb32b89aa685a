"""What tells one fault of a case from another, as baselines and results store it."""

import re
from collections import Counter
from collections.abc import Iterable
from copy import deepcopy
from typing import Self

import msgspec
from onnx import ModelProto

from onnx_conformance.oracle.verdict import FAULTS, VERDICTS
from onnx_conformance.protos.names import rename_tensors, tensor_names
from onnx_conformance.protos.walk import all_graphs

# Moving the constants of 1,000 faulty models by one unit moved 99% of the sketches by under 4e-6.
TOLERANCE = 1e-4
Witness = dict[str, str | list[str]]
"""Each input's shape and first values; a list for a sequence."""

_OF_THE_MACHINE = re.compile(
    r"""
      \[ONNXRuntimeError\]\ :\ \d+\ :\ \w+\ :
    | \S+\.(cc|cpp|h):\d+\ (\S+\ )*?\S*::[^\s(]+   # A C++ function, as each compiler spells it.
      (\(.*?\)(\ const)?(\ \[with.*?\])?)?
    | \bSIG[A-Z]+\b.*                              # A memory fault may end in any signal.
    """,
    re.VERBOSE,
)
_NAMES = re.compile(
    r"""
      (?<!\w)'[^']*' | "[^"]*" | <\w+> | \(\S+\.py\)
    | (?![\w<>]+\ \(\S+\.py\))[\w.:-]*[\d_/\\][\w.:/\\-]*   # But not the function that raised.
    """,
    re.VERBOSE,
)
ANONYMOUS = re.compile(r"\b[tn]_\d+|, node name:|\w+Error\]|Inference error\(s\)| ==> Context:.*")
"""The names in an error about an `anonymous` model, and the words that say nothing."""
_MOST_WORDS = 24


class Fault(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    graph: str = ""
    """In a case of several independent graphs, the first output of this one."""
    verdict: str
    flaky: bool = False
    """It shows in some calls only, or differs between them. Nothing more is then recorded."""
    digest: str = ""
    """Of both models, without names. Where it is the same, so is the fault, on any machine."""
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
        if self.digest and self.digest == other.digest:
            return True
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


def symptom_of(message: str, names: re.Pattern[str] = _NAMES) -> str:
    """Its first words, without what may be a name or a path. Baselines hold these."""
    text = _OF_THE_MACHINE.sub(" ", message.strip().partition("\n")[0])
    return " ".join(re.findall(r"\w+", names.sub(" ", text))[:_MOST_WORDS])


def anonymous(model: ModelProto) -> ModelProto:
    """A copy with numbers for names. Only a name that two nodes share can matter."""
    model = deepcopy(model)
    graphs = list(all_graphs(model.graph))
    used = [name for it in graphs for node in it.node for name in (*node.input, *node.output)]
    names = dict.fromkeys(filter(None, [*used, *sorted(tensor_names(model.graph), key=str)]))
    rename_tensors(model.graph, {it: f"t_{number}" for number, it in enumerate(names)})
    for graph in graphs:
        shared = [
            it for it, count in Counter(n.name for n in graph.node).items() if it and count > 1
        ]
        for node in graph.node:
            node.name = f"n_{shared.index(node.name)}" if node.name in shared else ""
    return model
