"""Replaces custom operators by their definitions."""

from contextlib import suppress
from copy import deepcopy
from typing import Any

from onnx import FunctionProto, ModelProto, shape_inference

from onnx_conformance.files.definitions import load_definitions
from onnx_conformance.protos import schemas
from onnx_conformance.protos.inlining import inline_functions
from onnx_conformance.protos.walk import STANDARD_DOMAINS, all_nodes, opset_of


class DefinitionDoesNotFit(Exception):
    """A definition cannot be spelled in the model's opset."""


def with_definitions(model: ModelProto, path: str) -> ModelProto:
    """The user's definition also replaces a function that the model brings under its name."""
    imported = {"", *(it.domain for it in model.opset_import)}
    known = {_key(it): it for it in load_definitions(path).functions}
    bodies: list[Any] = [model.graph, *model.functions]
    used: dict[tuple[str, str, str], FunctionProto] = {}
    for body in bodies:
        for node in all_nodes(body):
            key = (node.domain, node.op_type, node.overload)
            # A domain that the model does not import is a fault, which must still show.
            if key in known and key not in used and node.domain in imported:
                used[key] = _relabelled(known[key], opset_of(model))
                bodies.append(used[key])
                imported.update(it.domain for it in used[key].opset_import)
    if not used:
        return model

    whole = deepcopy(model)
    del whole.functions[:]
    whole.functions.extend(
        [*(it for it in model.functions if _key(it) not in used), *used.values()]
    )
    for entry in (it for function in used.values() for it in function.opset_import):
        if all(entry.domain != it.domain for it in whole.opset_import):
            whole.opset_import.append(entry)
    misfits = [it for it in used.values() if opset_of(it) not in (0, opset_of(whole))]
    if not misfits:
        return inline_functions(whole)
    with suppress(Exception):  # onnx converts a call only where it knows the operands' types.
        return inline_functions(shape_inference.infer_shapes(whole), convert_version=True)
    raise DefinitionDoesNotFit(
        f"the definition of {misfits[0].name} has opset {opset_of(misfits[0])}, and onnx cannot "
        f"convert it to the model's {opset_of(whole)}; write it with operators that both have, "
        "or choose cases with --opset"
    )


def _key(function: FunctionProto) -> tuple[str, str, str]:
    return function.domain, function.name, function.overload


def _relabelled(function: FunctionProto, opset: int) -> FunctionProto:
    """At the model's opset, where each of its operators is spelled the same there."""
    operators = {it.op_type for it in all_nodes(function) if it.domain in STANDARD_DOMAINS}
    attributes = {(it.op_type, a.name) for it in all_nodes(function) for a in it.attribute}
    if any(
        _form(op, opset, attributes) != _form(op, opset_of(function), attributes)
        for op in operators
    ):
        return function
    copy = deepcopy(function)
    for entry in copy.opset_import:
        if entry.domain in STANDARD_DOMAINS:
            entry.version = opset
    return copy


def _form(op: str, opset: int, attributes: set[tuple[str, str]]) -> object:
    """Its inputs, the attributes in use, and the axis, whose default changes with its meaning."""
    schema = schemas.find_schema(op, opset)
    used = {name for name in schemas.attribute_types(op, opset) if (op, name) in attributes}
    axis = schemas.attribute_defaults(op, opset).get("axis")
    return schema and (len(schema.inputs), used, axis)
