"""Holds a strategy against the schemas of the operators that it draws.

A feature is named `Pad-11` (an opset form), `Pad.mode` (an attribute away from its default, or an
optional input or output that is there) or `Pad.mode:omitted`.
"""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from random import Random

from onnx import ModelProto, NodeProto
from onnx.defs import OpSchema

from onnx_conformance.cases.patterns import Pattern
from onnx_conformance.cases.sketch import Rejected
from onnx_conformance.oracle import why_unrunnable
from onnx_conformance.protos import schemas
from onnx_conformance.protos.walk import STANDARD_DOMAINS, all_nodes, opset_of

# Sampling goes on for this long after the last new feature, in case an operator is rare.
_PATIENCE_WHEN_COVERED = 100
_PATIENCE = 2000


def undrawn_features(pattern: Pattern, operators: Iterable[str] = ()) -> list[str]:
    """The features of `operators` and all drawn ones that no runnable draw or excuse covers."""
    random = Random(0)
    opsets = frozenset(pattern.opsets)
    seen_operators, drawn = set(operators), set[str]()

    def missing() -> list[str]:
        wanted = {feature for op in seen_operators for feature in _features_of(op, opsets)}
        return sorted(
            feature
            for feature in wanted - drawn
            if not any(fnmatchcase(feature, glob) for glob in pattern.excused)
        )

    left, fruitless = missing(), 0
    while fruitless < (_PATIENCE if left else _PATIENCE_WHEN_COVERED):
        fruitless += 1
        try:
            model = pattern.sample(random.randrange).model()
        except Rejected:
            continue
        features = _features_in(model)
        if not drawn >= features and why_unrunnable(model) is None:
            drawn |= features
            seen_operators |= {node.op_type for node in _standard_nodes(model)}
            left, fruitless = missing(), 0
    return left


@cache
def _features_of(op: str, opsets: frozenset[int]) -> set[str]:
    features = set()
    for schema in (schemas.find_schema(op, opset) for opset in opsets):
        if schema is None or schema.deprecated:
            continue
        features.add(f"{op}-{schema.since_version}")
        optional = [name for name, it in schema.attributes.items() if not it.required]
        optional += [name for name, _ in (*_optional(schema.inputs), *_optional(schema.outputs))]
        features |= {f"{op}.{name}{state}" for name in optional for state in ("", ":omitted")}
    return features


def _features_in(model: ModelProto) -> set[str]:
    opset = opset_of(model)
    return {feature for node in _standard_nodes(model) for feature in _node_features(node, opset)}


def _node_features(node: NodeProto, opset: int) -> Iterator[str]:
    op = node.op_type
    schema = schemas.find_schema(op, opset)
    assert schema is not None
    yield f"{op}-{schema.since_version}"
    given = {attribute.name: attribute for attribute in node.attribute}
    defaults = schemas.attribute_defaults(op, opset)
    for name in schemas.attribute_types(op, opset):
        if name not in given:
            yield f"{op}.{name}:omitted"
        elif schemas.decode(given[name]) != defaults.get(name):
            yield f"{op}.{name}"
    for formals, actuals in ((schema.inputs, node.input), (schema.outputs, node.output)):
        for name, index in _optional(formals):
            is_there = index < len(actuals) and actuals[index]
            yield f"{op}.{name}" if is_there else f"{op}.{name}:omitted"


def _optional(formals: Iterable[OpSchema.FormalParameter]) -> list[tuple[str, int]]:
    optional = OpSchema.FormalParameterOption.Optional
    return [(it.name, index) for index, it in enumerate(formals) if it.option == optional]


def _standard_nodes(model: ModelProto) -> list[NodeProto]:
    return [node for node in all_nodes(model.graph) if node.domain in STANDARD_DOMAINS]
