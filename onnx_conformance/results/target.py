"""Fits cases to what an optimizer's target can take: one opset, and not every operator."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Self

from onnx import ModelProto, defs

from onnx_conformance.cases import Case
from onnx_conformance.cases.opsets import at_opset
from onnx_conformance.errors import UsageError
from onnx_conformance.files.project import project_defaults
from onnx_conformance.oracle import compare
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.protos.schemas import NEWEST_OPSET
from onnx_conformance.protos.walk import all_nodes
from onnx_conformance.results.cache import VerdictCache

_OLDEST_OPSET = 7


class LeftOut(Exception):
    """A case does not fit the target. The message is the reason under which it is counted."""


@dataclass(frozen=True)
class Target:
    opset: int | None = None
    without_ops: frozenset[str] = frozenset()

    @classmethod
    def from_flags(cls, arguments: Any) -> Self:
        """A flag replaces pyproject.toml's opset, and adds to its operators."""
        defaults = project_defaults()
        opset = defaults.get("opset") if arguments.opset is None else arguments.opset
        texts = [*defaults.get("without_ops", ()), *arguments.without_ops]
        names = {name.strip() for text in texts for name in text.split(",")}
        if opset is not None:
            _check_opset(opset)
        return cls(opset, frozenset(map(_known_operator, names - {""})))

    def __bool__(self) -> bool:
        return self.opset is not None or bool(self.without_ops)

    def flags(self) -> list[str]:
        values = {"opset": self.opset, "without-ops": ",".join(sorted(self.without_ops))}
        return [f"--{name}={value}" for name, value in values.items() if value]

    def fit(self, case: Case, rules: Rules, cache: VerdictCache | None = None) -> Case:
        """The case as the target takes it. Raises `LeftOut`."""
        if self.opset is not None:
            converted = at_opset(case, self.opset)
            if converted is None:
                raise LeftOut(f"cannot be converted to opset {self.opset}")
            if converted is not case and not _are_equal(case, converted, rules, cache):
                raise LeftOut(f"not shown to be equal at opset {self.opset}")
            case = converted
        if self.without_ops and (held := self.without_ops & _operators(case.model())):
            raise LeftOut(f"hold {min(held)}")
        return case


def add_target_flags(add: Callable[..., object]) -> None:
    """`add` is argparse's `add_argument` or pytest's `addoption`."""
    add("--opset", type=int, metavar="N", help="convert the cases to this opset, or leave them out")
    add(
        "--without-ops",
        action="append",
        default=[],
        metavar="A,B",
        help="leave out the cases that hold any of these operators",
    )


def _are_equal(source: Case, converted: Case, rules: Rules, cache: VerdictCache | None) -> bool:
    """What the rules allow an optimizer, they do not allow a conversion."""
    strict = Rules(
        custom_op_libraries=rules.custom_op_libraries, op_definitions=rules.op_definitions
    )
    models, keywords = (source.model(), converted.model()), {**strict.keywords(), "locate": False}
    return bool(cache.compare(*models, keywords) if cache else compare(*models, **keywords))


def _operators(model: ModelProto) -> set[str]:
    """Each by its name, and by its domain and name."""
    nodes = [node for body in (model.graph, *model.functions) for node in all_nodes(body)]
    return {name for it in nodes for name in (it.op_type, f"{it.domain}.{it.op_type}")}


def _known_operator(name: str) -> str:
    """A mistyped name would leave nothing out."""
    known = {schema.name for schema in defs.get_all_schemas()}
    if name in known or "." in name:
        return name
    near = get_close_matches(name.capitalize(), known, n=1)
    hint = f"did you mean {near[0]}? Write" if near else "write"
    raise UsageError(f"--without-ops: ONNX has no {name!r}; {hint} a custom one as domain.{name}")


def _check_opset(opset: int) -> None:
    if not _OLDEST_OPSET <= opset <= NEWEST_OPSET:
        loaded = f"{_OLDEST_OPSET} to {NEWEST_OPSET}"
        raise UsageError(f"--opset={opset}: the installed onnxruntime loads only opsets {loaded}")
