"""Values that suit an argument. Its name tells its role, since it means the same in every operator.

An attribute without a role is drawn from its type, its default and its description.
"""

import re
from collections.abc import Callable
from functools import cache
from math import prod
from typing import Any

import numpy as np
from onnx import AttributeProto, TensorProto
from onnx.defs import OpSchema

from onnx_conformance.cases.arguments import Arguments
from onnx_conformance.cases.choices import Rejected
from onnx_conformance.cases.draft import Draft
from onnx_conformance.cases.preconditions import FIRST_OPSET_WITH_NEGATIVE_AXES

Role = Callable[[Draft, Arguments], Any]

ELEMENTS = (
    *(TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64) * 3,
    *(TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.UINT8, TensorProto.INT8),
    TensorProto.BOOL,
)
"""The element types that models mostly hold, the common ones repeated."""
FAR = 2**63 - 1
"""The bound of a Slice that goes to the end."""


@cache
def drawable(schema: OpSchema) -> list[str]:
    """The arguments that `draw_argument` knows, each after those on which it depends."""
    names = [*schema.attributes, *(formal.name for formal in schema.inputs[1:])]
    with_role = [it for it in _ROLES if it.rpartition(".")[2] in names]
    own = [it.rpartition(".")[2] for it in with_role if it.rpartition(".")[0] in ("", schema.name)]
    plain = [name for name, it in schema.attributes.items() if _options(schema, name)]
    return list(dict.fromkeys(own + sorted(plain)))


def has_role(op: str, name: str) -> bool:
    return f"{op}.{name}" in _ROLES or name in _ROLES


def draw_argument(arguments: Arguments, name: str) -> Any:
    role = _ROLES.get(f"{arguments.node.op_type}.{name}") or _ROLES.get(name)
    draft = arguments.draft
    return role(draft, arguments) if role else draft.pick(_options(arguments.schema, name))


@cache
def _options(schema: OpSchema, name: str) -> tuple[Any, ...]:
    attribute: Any = schema.attributes[name]
    default, description = attribute.default_value, attribute.description
    match int(attribute.type):
        case AttributeProto.FLOAT:
            return (1e-3, 0.1, 1e-5) if name == "epsilon" else (0.5, 2.0, 1.0, 0.25, -0.5, 0.0, 1.5)
        case AttributeProto.INT if default.type and not re.search("group|size|type|num", name):
            return (0, 1) if default.i in (0, 1) else (default.i, 1)
        case AttributeProto.STRING:
            word = r"\b[A-Z][A-Z_]{2,}\b" if default.s.isupper() else r"(?<=[\"'`])\w+(?=[\"'`])"
            words = {*re.findall(word, description), default.s.decode()}
            others = {"", *schema.attributes, *(formal.name for formal in schema.inputs)}
            return tuple(sorted(words - others))
    return ()


def _signed(g: Draft, axis: int, rank: int) -> int:
    may_be_negative = axis < rank and g.opset >= FIRST_OPSET_WITH_NEGATIVE_AXES
    return axis - rank if may_be_negative and g.rarely(3) else axis


def _axis(g: Draft, a: Arguments) -> int:
    rank = len(a.shape) + (a.node.op_type == "OneHot")
    return _signed(g, g.pick(range(rank + (a.node.op_type == "Flatten"))), rank)


def _some_axes(g: Draft, among: list[int], rank: int, count: int) -> list[int]:
    axes = g.permutation(among)[:count]
    if not axes:
        raise Rejected("there is no such axis")
    return [_signed(g, it, rank) for it in (axes if g.rarely(4) else sorted(axes))]


def _axes(g: Draft, a: Arguments) -> list[int]:
    among = [it for it, size in enumerate(a.shape) if size == 1 or a.node.op_type != "Squeeze"]
    count = g.pick((1, 1, 1, 2, 2, len(among)))
    # Lists that go with the axes, such as `starts`, fix how many there are.
    if a["starts"] is not None:
        count = len(a["starts"])
    return _some_axes(g, among, len(a.shape), count)


def _new_axes(g: Draft, a: Arguments) -> list[int]:
    count = g.pick((1, 1, 2))
    rank = len(a.shape) + count
    return _some_axes(g, list(range(rank)), rank, count)


def _slice_bound(forward: Callable[[int], tuple[int, ...]], backward: tuple[int, ...]) -> Role:
    def draw(g: Draft, a: Arguments) -> list[int]:
        steps = a["steps"] or [1] * len(a.sizes)
        pairs = zip(a.sizes, steps, strict=False)
        return [g.pick(forward(size) if step > 0 else backward) for size, step in pairs]

    return draw


def _per_spatial_axis(*options: int, times: int = 1) -> Role:
    def draw(g: Draft, a: Arguments) -> list[int]:
        count = times * (len(a.shape) - 2)
        return [g.pick(options)] * count if g.flag() else [g.pick(options) for _ in range(count)]

    return draw


def _kernel_shape(g: Draft, a: Arguments) -> list[int]:
    if len(a.node.input) > 1 and a.node.op_type != "MaxUnpool":
        weight = a.position("w") or 1
        return list(g.shape_of(a.node.input[weight])[2:])
    return list(a.shape[2:]) if g.rarely(5) else _per_spatial_axis(1, 2, 2, 3)(g, a)


def _pads(g: Draft, a: Arguments) -> list[int]:
    options = (0, 0, 1, -1) if g.rarely(5) else (0, 0, 1, 1, 2)
    # Often only the last axes are padded, as an image's are.
    plain = g.pick((0, 0, 1, 2)) if len(a.sizes) > 2 else 0
    return [0 if it < plain else g.pick(options) for _ in range(2) for it in range(len(a.sizes))]


def _reshaped(g: Draft, a: Arguments) -> list[int]:
    old, at = list(a.shape), g.integer(0, len(a.shape))
    options = [[*old[:at], 1, *old[at:]], g.permutation(old), [prod(old[:at]), prod(old[at:])]]
    options += [[prod(old)], [size for size in old if size != 1]]
    if at < len(old):
        options.append([*old[:at], prod(old[at : at + 2]), *old[at + 2 :]])
        options.append([*old[:-2], *old[-2:][::-1]])
        if old[at] % 2 == 0:
            options += [[*old[:at], 2, old[at] // 2, *old[at + 1 :]]] * 2
    new = g.pick(options)
    if new and g.rarely(4):
        new[g.integer(0, len(new) - 1)] = -1
    if new and new[:1] == old[:1] and g.rarely(4):
        new[0] = 0
    return new


def _expanded(g: Draft, a: Arguments) -> list[int]:
    sizes = [g.pick((2, 3, 3, 1)) if it == 1 else g.pick((it, it, it, 1)) for it in a.shape]
    return [g.pick((1, 2, 3)), *sizes] if g.flag() or not sizes else sizes[g.rarely(6) :]


def _indices(g: Draft, a: Arguments) -> Any:
    size = a.sizes[0]
    every, start = list(range(size)), g.pick(range(size))
    some = [g.pick(every) for _ in range(2)]
    options = [start, [start], every, every[start:], every[::2], g.permutation(every), some, [some]]
    indices = np.array(g.pick([*options, 0, size - 1]), np.int64)
    is_negative = g.opset >= FIRST_OPSET_WITH_NEGATIVE_AXES and g.rarely(4)
    return np.asarray(indices - size * is_negative)


def _split(g: Draft, a: Arguments) -> list[int]:
    cuts = sorted(g.permutation(range(1, a.sizes[0]))[: len(a.node.output) - 1])
    return list(np.diff([0, *cuts, a.sizes[0]]).tolist())


def _scales(g: Draft, a: Arguments) -> list[float]:
    factors = (2.0, 2.0, 1.0, 0.5, 1.5, 3.0)
    last = [g.pick(factors)] * 2 if g.flag() else [g.pick(factors), g.pick(factors)]
    return [*[1.0] * len(a.sizes), *last][2:]


def _scalar(*options: float) -> Role:
    def draw(g: Draft, a: Arguments) -> Any:
        if g.element(a.node.input[0]) not in ELEMENTS:
            raise Rejected("its values are no plain numbers")
        return np.array(g.pick(options)).astype(g.dtype(a.node.input[0]))

    return draw


def _equation(g: Draft, a: Arguments) -> str:
    sizes: dict[str, int] = {}
    terms = []
    for name in a.node.input:
        term = ""
        for size in g.shape_of(name):
            shared = [it for it in sizes if sizes[it] == size and (it not in term or g.rarely())]
            letter = g.pick(shared) if shared and not g.rarely(4) else chr(ord("a") + len(sizes))
            sizes[letter] = size
            term += letter
        terms.append(term)
    return ",".join(terms) + "->" + "".join(g.subset(list(sizes), max(0, len(sizes) - 2)))


_ROLES: dict[str, Role] = {
    "axis": _axis,
    "Unsqueeze.axes": _new_axes,
    "axes": _axes,
    "perm": lambda g, a: g.permutation(range(len(a.shape))),
    "steps": lambda g, a: [g.pick((1, 1, 1, 2, 2, -1)) for _ in a.sizes],
    "starts": _slice_bound(lambda size: (0, 0, 1, 1, -1, -2), (-1, -1, FAR, -2)),
    "ends": _slice_bound(lambda size: (size, FAR, size - 1, -1, 1, 2), (-FAR, -FAR, 0)),
    "Shape.start": _axis,
    "Shape.end": _axis,
    "Pad.pads": _pads,
    "pads": _per_spatial_axis(0, 1, times=2),
    "kernel_shape": _kernel_shape,
    "strides": _per_spatial_axis(1, 2),
    "dilations": _per_spatial_axis(1, 2),
    "Reshape.shape": _reshaped,
    "Expand.shape": _expanded,
    "repeats": lambda g, a: [g.pick((1, 1, 2, 2, 3)) for _ in a.shape],
    "Gather.indices": _indices,
    "Split.split": _split,
    "TopK.K": lambda g, a: [g.pick((1, 1, 2, a.sizes[0]))],
    "Trilu.k": lambda g, a: np.array(g.pick((0, 1, -1, 2)), np.int64),
    "TopK.k": lambda g, a: g.pick((1, 2)),
    "Resize.scales": lambda g, a: np.array(_scales(g, a), np.float32),
    "sizes": lambda g, a: np.ceil(np.multiply(_scales(g, a), a.sizes)).astype(np.int64),
    "min": _scalar(0, 0, -1, 1, 0.5),
    "max": _scalar(6, 1, 1, 0, 2, -0.5),
    "constant_value": _scalar(0, 1, -1, 2),
    "equation": _equation,
    "to": lambda g, a: g.pick(ELEMENTS),
}
