"""A case at another opset. Only the oracle can tell whether it still computes the same."""

from dataclasses import replace
from random import Random
from typing import Any

import numpy as np
from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, helper, numpy_helper

from onnx_conformance.cases.arguments import Arguments, set_input
from onnx_conformance.cases.case import Case
from onnx_conformance.cases.choices import Rejected
from onnx_conformance.cases.draft import Draft
from onnx_conformance.cases.roles import FAR
from onnx_conformance.cases.spellings import expand_definitions
from onnx_conformance.cases.text import ir_version_for
from onnx_conformance.protos import schemas
from onnx_conformance.protos.editing import constant_tensor, remove_unread
from onnx_conformance.protos.walk import (
    STANDARD_DOMAINS,
    all_nodes,
    operator_counts,
    opset_of,
    subgraphs,
)


def at_opset(case: Case, opset: int) -> Case | None:
    """None where no valid model results. The expectation stays if the operators do."""
    source = case.model()
    if opset_of(source) == opset:
        return case
    try:
        model = convert(source, opset)
    except Rejected:
        return None
    stays = operator_counts(model) == operator_counts(source)
    return replace(case, source=model, expect=case.expect if stays else None)


def convert(model: ModelProto, opset: int) -> ModelProto:
    """Operators that the opset lacks are spelled out, and arguments go where it wants them."""
    ops = {it.op_type for it in all_nodes(model.graph) if it.domain in STANDARD_DOMAINS}
    lacking = {op for op in ops if not schemas.find_schema(op, opset)}
    draft = Draft(expand_definitions(model, lacking) if lacking else model, Random(0))
    converted = draft.model
    for body in (converted.graph, *converted.functions):
        _Converter(draft, opset, in_function=isinstance(body, FunctionProto)).convert(body)
    for owner in (converted, *converted.functions):
        for entry in owner.opset_import:
            if entry.domain in STANDARD_DOMAINS:
                entry.version = opset
    oldest = schemas.FIRST_IR_WITH_FUNCTIONS if converted.functions else 0
    converted.ir_version = max(ir_version_for(opset), oldest)
    remove_unread(converted.graph, model.graph)
    return draft.checked()


class _Converter:
    def __init__(self, draft: Draft, opset: int, in_function: bool) -> None:
        self._draft, self._old, self._new = draft, draft.opset, opset
        self._in_function = in_function

    def convert(self, body: GraphProto | FunctionProto) -> None:
        draft = self._draft
        if isinstance(body, GraphProto):
            draft.constants |= {it.name: it for it in body.initializer}
            draft.types |= {it.name: it.type for it in (*body.input, *body.value_info)}
        nodes: list[NodeProto] = []
        for node in body.node:
            for subgraph in subgraphs(node):
                self.convert(subgraph)
            if (tensor := constant_tensor(node)) is not None:
                draft.constants[node.output[0]] = tensor
            nodes += self._converted(node)
        del body.node[:]
        body.node.extend(nodes)

    def _converted(self, node: NodeProto) -> list[NodeProto]:
        op = node.op_type
        old, new = schemas.find_schema(op, self._old), schemas.find_schema(op, self._new)
        if node.domain or old is None or (new and new.since_version == old.since_version):
            return [node]
        if new is None or new.deprecated:
            raise Rejected(f"opset {self._new} has no {op}")
        if op == "Constant" and node.attribute[0].name not in new.attributes:
            return [helper.make_node(op, [], node.output, value=constant_tensor(node))]
        given = Arguments(self._draft, node, old)
        if op == "Shape" and node.attribute and "start" not in new.attributes:
            whole = self._draft.fresh_name(f"{node.output[0]}_whole")
            bounds = {"starts": [given["start"] or 0], "ends": [_or(given["end"], FAR)]}
            sliced = NodeProto(op_type="Slice", input=[whole], output=node.output)
            return [helper.make_node(op, node.input, [whole]), *self._with(sliced, bounds)]

        inputs, attributes = schemas.input_positions(op, self._new), new.attributes
        moved = {name: given[name] for name in inputs if given.is_attribute(name)}
        for name, position in schemas.input_positions(op, self._old).items():
            # An input that the opset lacks under this name may be there under another.
            if name not in inputs and position >= len(inputs):
                moved[name] = given[name]
        for name, default in schemas.attribute_defaults(op, self._old).items():
            if default != schemas.attribute_defaults(op, self._new).get(name, default):
                moved[name] = _or(given[name], default)
        self._bridge(given, moved)

        kept = [it for it in node.attribute if it.name in attributes and it.name not in moved]
        bare = NodeProto(op_type=op, name=node.name, output=node.output, attribute=kept)
        for position, name in enumerate(node.input):
            formal = old.inputs[min(position, len(old.inputs) - 1)].name
            if formal not in moved:
                is_variadic = new.max_input > len(inputs)
                set_input(bare, position if is_variadic else inputs.get(formal, position), name)
        return self._with(bare, moved)

    def _bridge(self, given: Arguments, moved: dict[str, Any]) -> None:
        """Say in older or newer arguments what the opset has no argument for."""
        op, outputs = given.node.op_type, len(given.node.output)
        if op == "Split" and not given.is_given("split"):
            moved["num_outputs"] = outputs
            if not self._has(op, "num_outputs"):
                moved["split"] = _uneven_parts(given)
        if op in ("Pad", "Resize") and given.is_given("axes") and not self._has(op, "axes"):
            moved |= _for_every_axis(given)
        if op == "Resize" and self._new in (11, 12):
            absent = (name for name in ("roi", "scales") if not given.is_given(name))
            moved |= {name: np.zeros(0, np.float32) for name in absent}
        if op == "Resize" and self._old == 10:
            moved |= {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}

    def _has(self, op: str, argument: str) -> bool:
        return schemas.opset_has(op, self._new, argument)

    def _with(self, node: NodeProto, arguments: dict[str, Any]) -> list[NodeProto]:
        """The node with those of the arguments that the opset has, after any Constant for them."""
        op, draft = node.op_type, self._draft
        known = {name: value for name, value in arguments.items() if self._has(op, name)}
        dtype = draft.dtype(node.input[0]) if node.input and draft.element(node.input[0]) else None
        try:
            placed, attributes = schemas.place_arguments(op, self._new, [], known, dtype)
        except TypeError:
            raise Rejected(f"an input of {op} fits no attribute in opset {self._new}") from None
        node.attribute.extend(attributes)
        constants = []
        for position, values in enumerate(placed):
            if isinstance(values, np.ndarray) and self._in_function:
                set_input(node, position, name := draft.fresh_name("c"))
                tensor = numpy_helper.from_array(values)
                constants.append(helper.make_node("Constant", [], [name], value=tensor))
            elif isinstance(values, np.ndarray):
                set_input(node, position, draft.add_constant(values))
        return [*constants, node]


def _uneven_parts(split: Arguments) -> list[int] | None:
    """None where the parts are equal, or where their size is not known."""
    if not split.draft.is_static(split.node.input[0]):
        return None
    size, count = split.sizes[0], len(split.node.output)
    part = -(-size // count)
    return [*[part] * (count - 1), size - part * (count - 1)] if size % count else None


def _for_every_axis(given: Arguments) -> dict[str, schemas.Array]:
    rank, axes = len(given.shape), given["axes"]
    plain: dict[str, schemas.Array] = {
        "pads": np.zeros((2, rank), np.int64),
        "scales": np.ones((1, rank), np.float32),
        "sizes": np.array([given.shape], np.int64),
    }
    used = {name: rows for name, rows in plain.items() if given[name]}
    for name, rows in used.items():
        rows[:, axes] = np.reshape(given[name], (len(rows), len(axes)))
    return {name: rows.ravel() for name, rows in used.items()}


def _or(value: Any, default: Any) -> Any:
    return default if value is None else value
