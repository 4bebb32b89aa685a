"""Fits cases to what an optimizer's target can take: one opset, and some operators."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Self

from onnx import ModelProto, defs, helper, parser

from onnx_conformance.cases import Case
from onnx_conformance.cases.opsets import at_opset
from onnx_conformance.errors import UsageError
from onnx_conformance.options.flags import words_for
from onnx_conformance.options.groups import TargetOptions
from onnx_conformance.oracle import why_unrunnable
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.protos.walk import all_nodes
from onnx_conformance.results.cache import NO_CACHE, VerdictCache

_OLDEST_OPSET = 7


class LeftOut(Exception):
    """A case does not fit the target. The message is the reason under which it is counted."""


class NotSelected(LeftOut):
    """A case lacks an operator that `--op` names."""


@dataclass(frozen=True, kw_only=True)
class Target(TargetOptions):
    def checked(self) -> Self:
        if self.opset is not None:
            _check_opset(self.opset)
        _check_operators("--without-ops", self.without_ops)
        _check_operators("--op", self.ops)
        if both := self.ops & self.without_ops:
            raise UsageError(f"--op and --without-ops both name {min(both)}, so no case is left")
        return self

    def __bool__(self) -> bool:
        return self != Target()

    def flags(self) -> list[str]:
        return list(words_for("test", vars(self)))

    def fit(self, case: Case, rules: Rules, cache: VerdictCache = NO_CACHE) -> Case:
        """The case as the target takes it. Raises `LeftOut`."""
        converted = case if self.opset is None else at_opset(case, self.opset)
        held = _operators((converted or case).model()) if self.ops or self.without_ops else set()
        if lacking := self.ops - held:
            raise NotSelected(f"lack {min(lacking)}")
        if converted is None:
            raise LeftOut(f"cannot be converted to opset {self.opset}")
        if unwanted := self.without_ops & held:
            raise LeftOut(f"hold {min(unwanted)}")
        if converted is not case and not _are_equal(case, converted, rules, cache):
            raise LeftOut(f"not shown to be equal at opset {self.opset}")
        return converted


def _are_equal(source: Case, converted: Case, rules: Rules, cache: VerdictCache) -> bool:
    """What the rules allow an optimizer, they do not allow a conversion."""
    strict = Rules(
        custom_op_libraries=rules.custom_op_libraries, op_definitions=rules.op_definitions
    )
    models, keywords = (source.model(), converted.model()), {**strict.keywords(), "locate": False}
    return bool(cache.compare(*models, keywords))


def _operators(model: ModelProto) -> set[str]:
    """Each by its name, and by its domain and name."""
    nodes = [node for body in (model.graph, *model.functions) for node in all_nodes(body)]
    return {name for it in nodes for name in (it.op_type, f"{it.domain}.{it.op_type}")}


def _check_operators(flag: str, names: frozenset[str]) -> None:
    """A mistyped name would leave out every case, or none."""
    known = {schema.name for schema in defs.get_all_schemas()} if names else set()
    for name in sorted(it for it in names - known if "." not in it):
        spellings = {it.lower(): it for it in known}
        near = get_close_matches(name.lower(), spellings, n=1)
        hint = f"did you mean {spellings[near[0]]}? Write" if near else "write"
        raise UsageError(f"{flag}: ONNX has no {name!r}; {hint} a custom one as domain.{name}")


def _check_opset(opset: int) -> None:
    def loads(version: int) -> bool:
        graph = parser.parse_graph("g (float x) => (float y) { y = Identity(x) }")
        imports = [helper.make_opsetid("", version)]
        return why_unrunnable(helper.make_model_gen_version(graph, opset_imports=imports)) is None

    known = range(_OLDEST_OPSET, defs.onnx_opset_version() + 1)
    if opset not in known or not loads(opset):
        newest = next(filter(loads, reversed(known)))
        raise UsageError(
            f"--opset={opset}: the installed onnxruntime and onnx take only opsets"
            f" {_OLDEST_OPSET} to {newest}"
        )
