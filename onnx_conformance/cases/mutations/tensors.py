"""Steps that change an input or a constant: its rank, sizes, element type or values."""

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from onnx_conformance.cases.choices import Rejected
from onnx_conformance.cases.draft import Draft, Shape
from onnx_conformance.cases.preconditions import broadcasts
from onnx_conformance.cases.roles import ELEMENTS, has_role
from onnx_conformance.protos.declarations import fed_inputs
from onnx_conformance.protos.editing import remove_named
from onnx_conformance.protos.schemas import Array

INVITING = (0, 1, -1, 2, 0.5, 1, 0, 2, 4, 3, -2, -0.5, 0.25, 8)
"""Constants at which a rewrite becomes possible."""


def change_rank(draft: Draft) -> None:
    """Of one input, or of all the inputs that have its shape."""
    chosen = draft.pick(_plain_inputs(draft))
    old = draft.shape_of(chosen.name)
    new = draft.pick(
        [
            (),
            old[-1:],
            old[:1],
            old[1:],
            old[:-1],
            (1, *old),
            (2, *old),
            (*old[:1], *old),
            (*old, *old[-1:]),
        ]
    )
    alike = [it for it in _plain_inputs(draft) if draft.shape_of(it.name) == old]
    for declared in [chosen] if draft.rarely(3) else alike:
        _reshape(draft, declared.name, new)


def change_size(draft: Draft) -> None:
    """One size becomes another wherever it occurs: 1, or one that makes a shape square."""
    inputs = [it.name for it in _plain_inputs(draft)]
    sizes = [size for name in inputs for size in draft.shape_of(name)]
    old, new = draft.pick(sizes), draft.pick([*sizes, 1, 1, 2, 3, 5])
    for name in inputs + (_data_constants(draft) if old > 1 else []):
        _reshape(draft, name, tuple(new if it == old else it for it in draft.shape_of(name)))


def change_element_type(draft: Draft) -> None:
    """Of an input, with all the data of that type."""
    retype(draft, draft.element(draft.pick(_plain_inputs(draft)).name), draft.pick(ELEMENTS))


def retype(draft: Draft, old: int, new: int) -> None:
    if old not in ELEMENTS:
        raise Rejected("its values are no plain numbers")
    for declared in _plain_inputs(draft):
        if declared.type.tensor_type.elem_type == old:
            declared.type.tensor_type.elem_type = new
    dtype = helper.tensor_dtype_to_np_dtype(new)
    for name in draft.constants:
        if draft.element(name) == old and (old != TensorProto.INT64 or _is_data(draft, name)):
            draft.set_values(name, converted(draft.values(name), dtype))


def broadcast_operand(draft: Draft) -> None:
    """A constant or an input gets another shape that broadcasts, perhaps to a wider result."""
    free = {*draft.constants, *(it.name for it in _plain_inputs(draft))}
    nodes = [it for it in draft.operators() if broadcasts(draft.schema(it))]
    node, name = draft.pick([(it, name) for it in nodes for name in it.input if name in free])
    result, old = draft.shape_of(node.output[0]), draft.shape_of(name)
    options = [draft.broadcast_shape(result), draft.broadcast_shape(result), result[-1:], result]
    options += [(1,), (1,) * (len(result) + 1), (2, *[1] * len(result)), (*old, 1), old[::-1]]
    _reshape(draft, name, draft.pick(options))


def change_constant(draft: Draft) -> None:
    """To a value that invites a rewrite, or to one that just misses the value that it has."""
    name = draft.pick(_data_constants(draft))
    old = draft.values(name)
    all_but_last = old.astype(np.float64)
    all_but_last.flat[-1] += 1
    options = [all_but_last, old * 2.0, np.full(old.shape, old.flat[0]), np.ones(old.shape)]
    options += [old * 1.002, old * 1.25] if old.dtype.kind == "f" else [old + 1.0]
    if not must_be_positive(draft, name):
        options += [np.full(old.shape, draft.pick(INVITING)) for _ in range(2)]
        options += [old * -1.0, old * -1.0, old + 1e-4, draft.weights(old.shape, old.dtype)]
    draft.set_values(name, converted(draft.pick(options), old.dtype))


def feed_constant(draft: Draft) -> None:
    initializers = {it.name for it in draft.graph.initializer}
    name = draft.pick([it for it in _data_constants(draft) if it in initializers])
    if must_be_positive(draft, name) or draft.dtype(name).kind not in "fb":
        raise Rejected("not every value would do")
    remove_named(draft.graph.input, [name])
    draft.graph.input.add(name=name, type=draft.type_of(name))
    remove_named(draft.graph.initializer, [name])


def freeze_input(draft: Draft) -> None:
    name = draft.pick(_plain_inputs(draft)).name
    if not (draft.element(name) in ELEMENTS and draft.is_static(name) and _is_data(draft, name)):
        raise Rejected("not every value would do")
    freeze(draft, name)


def freeze(draft: Draft, name: str, positive: bool = False) -> None:
    values = draft.weights(draft.shape_of(name), draft.dtype(name), positive)
    draft.graph.initializer.add(name=name)
    draft.constants[name] = draft.graph.initializer[-1]
    draft.set_values(name, values)
    remove_named(draft.graph.input, [name])


def converted(values: Array, dtype: np.dtype[np.generic]) -> Array:
    """The nearest values of that type. As integers, fractions keep away from zero."""
    values = np.asarray(values, np.float64)
    if dtype.kind in "iu":
        rounded = np.nan_to_num(np.sign(values) * np.ceil(np.abs(values) - 0.01))
        limits = np.iinfo(dtype)  # type: ignore[type-var]
        values = np.abs(rounded) if dtype.kind == "u" else rounded
        values = values.clip(max(limits.min, -(2**31)), min(limits.max, 2**31))
    with np.errstate(over="ignore"):
        return np.asarray(values).astype(dtype)


def _plain_inputs(draft: Draft) -> list[ValueInfoProto]:
    return [it for it in fed_inputs(draft.graph) if it.type.tensor_type.HasField("shape")]


def _data_constants(draft: Draft) -> list[str]:
    plain = (it for it in draft.constants if draft.element(it) in ELEMENTS)
    return [it for it in plain if all(draft.shape_of(it)) and _is_data(draft, it)]


def _is_data(draft: Draft, name: str) -> bool:
    """As opposed to an index, a size or another argument that steers a node."""
    is_index_type = draft.element(name) in (TensorProto.INT64, TensorProto.INT32, TensorProto.BOOL)
    for node in draft.readers(name):
        position, schema = list(node.input).index(name), draft.schema(node)
        if schema is None:
            return not is_index_type
        formal = schema.inputs[min(position, len(schema.inputs) - 1)]
        is_like_first = formal.type_str == schema.inputs[0].type_str or broadcasts(schema)
        if not is_like_first and (is_index_type or has_role(node.op_type, formal.name)):
            return False
    return True


def must_be_positive(draft: Draft, name: str) -> bool:
    """As a variance or a scale must."""
    is_arithmetic = all(broadcasts(draft.schema(it)) for it in draft.readers(name))
    return not is_arithmetic and draft.dtype(name).kind == "f" and draft.values(name).min() > 0


def _reshape(draft: Draft, name: str, shape: Shape) -> None:
    if shape == draft.shape_of(name):
        return
    if name in draft.constants:
        old = draft.values(name)
        values = np.resize(old, shape)
        # Repeated values would hide a rewrite that takes the constant along the wrong axis.
        if old.dtype.kind == "f" and old.size and not draft.rarely(4):
            laps = np.arange(values.size).reshape(shape) // old.size
            values = converted(values * (1 + laps % 7 / 4), old.dtype)
        draft.set_values(name, values)
        return
    declared = next(it for it in draft.graph.input if it.name == name)
    declared.type.CopyFrom(helper.make_tensor_type_proto(draft.element(name), shape))
