"""Steps that change one node."""

from functools import cache

import numpy as np
import onnx
from onnx import NodeProto
from onnx.defs import OpSchema

from onnx_conformance.cases.arguments import Arguments, set_input
from onnx_conformance.cases.choices import Rejected
from onnx_conformance.cases.draft import Draft
from onnx_conformance.cases.preconditions import broadcasts
from onnx_conformance.cases.roles import draw_argument, drawable, has_role
from onnx_conformance.protos.editing import remove_named
from onnx_conformance.protos.schemas import find_schema

_OPTIONAL = OpSchema.FormalParameterOption.Optional


def redraw_argument(draft: Draft) -> None:
    """Another value for an attribute or for an input such as `axes`, or its default."""
    arguments, name = draft.pick(
        [(it, name) for it in _described(draft) for name in drawable(it.schema)]
    )
    if arguments.is_given(name) and draft.rarely(5):
        arguments[name] = None
        return
    current = arguments[name] if arguments.is_given(name) else arguments.default(name)
    drawn = (draw_argument(arguments, name) for _ in range(4))
    value = next((it for it in drawn if not np.array_equal(it, current)), None)
    arguments[name] = current if value is None else value


def count_axis_from_other_end(draft: Draft) -> None:
    places = [
        (it, name) for it in _described(draft) for name in ("axis", "axes") if it.is_given(name)
    ]
    arguments, name = draft.pick(places)
    axes, node = np.array(arguments[name]), arguments.node
    rank = max(len(arguments.shape), len(draft.shape_of(node.output[0])))
    axes.flat[draft.pick(range(axes.size))] += -rank if axes.min() >= 0 else rank
    arguments[name] = axes.tolist()


def toggle_optional_input(draft: Draft) -> None:
    places = [
        (it, position, formal)
        for it in _described(draft)
        for position, formal in enumerate(it.schema.inputs)
        if formal.option == _OPTIONAL
    ]
    arguments, position, formal = draft.pick(places)
    node = arguments.node
    if arguments.is_given(formal.name):
        set_input(node, position, "")
    elif has_role(node.op_type, formal.name):
        arguments[formal.name] = draw_argument(arguments, formal.name)
    else:
        # A bias has one value a channel; a zero point is shaped as the scale before it.
        is_zero_point = "zero_point" in formal.name
        like = node.input[-1] if is_zero_point else node.output[0]
        shape = draft.shape_of(like)
        if not is_zero_point:
            shape = shape[1:2] if "strides" in arguments.schema.attributes else shape[-1:]
        formals = (*arguments.schema.inputs[: len(node.input)], *arguments.schema.outputs)
        pairs = zip(formals, (*node.input, *node.output), strict=False)
        typed_alike = [name for it, name in pairs if name and it.type_str == formal.type_str]
        values = draft.weights(shape, draft.dtype(draft.pick(typed_alike)))
        set_input(node, position, draft.add_constant(values))


def add_optional_output(draft: Draft) -> None:
    node = draft.pick(
        [it.node for it in _described(draft) if len(it.node.output) < len(it.schema.outputs)]
    )
    node.output.append(draft.fresh_name("extra"))
    draft.graph.output.add(name=node.output[-1])


def swap_operands(draft: Draft) -> None:
    node = draft.pick([it for it in draft.operators() if len(_operands(draft, it)) > 1])
    first, second, *_ = draft.permutation(_operands(draft, node))
    if draft.element(node.input[first]) != draft.element(node.input[second]):
        raise Rejected("the operands are of two types")
    node.input[first], node.input[second] = node.input[second], node.input[first]


def read_another_tensor(draft: Draft) -> None:
    """One of the same type: an earlier one, or a new input where the pattern shared a tensor."""
    at = draft.pick(range(len(draft.graph.node)))
    node = draft.graph.node[at]
    position = draft.pick(_operands(draft, node))
    old = node.input[position]
    earlier = [it.name for it in draft.graph.input]
    earlier += [name for it in draft.graph.node[:at] for name in it.output]
    alike = [it for it in earlier if it != old and draft.type_of(it) == draft.type_of(old)]
    if sum(list(it.input).count(old) for it in draft.readers(old)) == 1:
        node.input[position] = draft.pick(alike)
    elif old in draft.constants:
        node.input[position] = draft.add_constant(draft.values(old))
    else:
        node.input[position] = draft.pick([*alike[-1:], draft.add_input(draft.type_of(old))])


def use_sibling(draft: Draft) -> None:
    node = draft.pick(draft.operators())
    sibling = draft.pick(_siblings(node.op_type, draft.opset) if not node.domain else ())
    node.op_type = sibling.name
    remove_named(node.attribute, {it.name for it in node.attribute} - set(sibling.attributes))


def expose_result(draft: Draft) -> None:
    """A tensor within the pattern is needed outside it, by the caller or by another node."""
    outputs = {it.name for it in draft.graph.output}
    name = draft.pick(
        [it for node in draft.operators() for it in node.output if it and it not in outputs]
    )
    if draft.flag():
        op = {"b": "Not", "f": "Neg"}.get(draft.dtype(name).kind, "Identity")
        name = draft.graph.node.add(
            op_type=op, input=[name], output=[draft.fresh_name("read")]
        ).output[0]
    draft.graph.output.add(name=name, type=draft.type_of(name))


def _described(draft: Draft) -> list[Arguments]:
    """The nodes of which onnx knows the rules."""
    return [Arguments.of(draft, it) for it in draft.operators() if not draft.is_opaque(it)]


def _operands(draft: Draft, node: NodeProto) -> list[int]:
    """The places of the inputs that hold data, as opposed to arguments and parameters."""
    schema = draft.schema(node)
    if schema is None or not node.input or draft.is_opaque(node):
        return []
    if broadcasts(schema) or schema.max_input > len(schema.inputs):
        return [at for at, name in enumerate(node.input) if name]
    return [0]


@cache
def _siblings(op: str, opset: int) -> list[OpSchema]:
    """Operators of the same signature. Those with a like name count more."""
    names = sorted({it.name for it in onnx.defs.get_all_schemas() if not it.domain} - {op})
    own, others = find_schema(op, opset), (find_schema(name, opset) for name in names)
    return [
        other
        for other in others
        if own and other and not other.deprecated and _signature(other) == _signature(own)
        for _ in range(4 if other.name[:3] == op[:3] or other.name[-3:] == op[-3:] else 1)
    ]


def _signature(schema: OpSchema) -> tuple[object, ...]:
    """Activations differ in their float attributes alone, and pools in their optional ones."""
    if broadcasts(schema):
        return ("broadcasts", max(2, schema.min_input))
    shaping = {"axis", "axes", "keepdims", "kernel_shape", "blocksize"} & set(schema.attributes)
    required = {name for name, it in schema.attributes.items() if it.required}
    return schema.min_input, schema.min_output, shaping | required, "seed" in schema.attributes
