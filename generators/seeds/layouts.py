"""Transposes around layers and views, and the gathers and slices that stand for one operator."""

from itertools import product

import numpy as np

from ._parts.blocks import SeedFamily, block
from ._parts.blueprint import END, Blueprint
from ._parts.layers import LAYERS, layer


def _dtype(g: Blueprint) -> str:
    return g.choice("in", "float32", "int64", rare=("float16", "float64", "uint8", "bool"))


@block(19, 12, since=11)
def around(g: Blueprint) -> None:
    """A layer between two Transposes that cancel once it is moved out."""
    dtype = g.choice("in", "float32", rare=("float16", "float64", "int32"))
    shape = g.choice("image", (1, 4, 4, 4), rare=[(2, 4, 6, 4), (4, 4, 4, 4)])
    perm = g.choice("perm", [0, 3, 1, 2], rare=([0, 2, 3, 1], [3, 2, 1, 0], [1, 0, 2, 3]))
    back = [perm.index(axis) for axis in range(len(perm))]
    x = g.op("Transpose", g.input(g.batched(shape), dtype), perm=perm)
    operand = g.input if g.strays("fed_operand") else g.weights
    for y in layer(g, x, lambda sizes: operand(sizes, dtype)):
        g.op("Transpose", y, perm=back if y.rank == x.rank else None)


@block(17, 11, since=11)
def view(g: Blueprint) -> None:
    """Transpose, a change of shape, and Transpose again."""
    x = g.op(
        "Transpose", g.input((2, 1, 4, 2), _dtype(g)), perm=g.choice("perm", [2, 1, 0, 3], None)
    )
    op = g.choice("by", "Reshape", "Unsqueeze", "Squeeze", "Flatten")
    if op == "Reshape":
        rare = ([0, -1, 2], [2, 8, 1, 1], [16])
        y = g.op(
            op,
            x,
            shape=g.choice("to", [2, 2, 1, 2, 2], [4, 2, 1, 2], [2, 1, 4, 2], [4, 4], rare=rare),
        )
    elif op == "Unsqueeze":
        y = g.op(op, x, axes=g.choice("axes", [0], [-1, 1]))
    elif op == "Squeeze":
        y = g.op(op, x, axes=g.choice("axes", [x.shape.index(1)], None))
    else:
        y = g.op(op, x, axis=2)
    g.op("Transpose", y, perm=None if g.strays("reversed") else [*range(1, y.rank), 0])


@block(17, 11, 18, since=11)
def unbound(g: Blueprint) -> None:
    """Gathers or slices that take a tensor apart, as a Split would."""
    x = g.input(g.choice("of", (3, 3, 3), (3,), (4, 4, 4)), _dtype(g))
    axis = g.choice("axis", 0, -1, rare=[1])
    places = g.choice("at", [0, 1, 2], [2, 0, 1], [0, 1, -1], [0, 1, 1], [0, 2], [0, 1, 2, 0])
    kinds = g.choice("by", "scalar", "vector", "mixed", "slice", rare=["matrix"])
    for index, place in enumerate(places):
        kind = ("scalar", "vector", "slice")[index % 3] if kinds == "mixed" else kinds
        along = (axis + 1) % x.rank if index == 1 and g.strays("one_on_another_axis") else axis
        if kind == "slice":
            step = g.choice("step", None, [2])
            part = g.op(
                "Slice", x, starts=[place], ends=[place + 1 or END], axes=[along], steps=step
            )
        else:
            indices = np.full([1] * ("scalar", "vector", "matrix").index(kind), place)
            index_type = g.choice("indices_in", "int64", "int32")
            part = g.op("Gather", x, g.constant(indices, index_type), axis=along)
        g.cast(part, "float64")


@block(17, since=11)
def ranged(g: Blueprint) -> None:
    """A Gather of a Range, which is a Slice only while the Range keeps its sign."""
    x, dtype = g.input((6, 6), _dtype(g)), g.choice("indices_in", "int64", "int32")
    start, limit, delta = g.choice(
        "range",
        [1, 4, 1],
        [0, 5, 2],
        [-2, 2, 1],
        [-4, -1, 1],
        [4, -1, -1],
        rare=([5, 1, -2], [3, 0, 1]),
    )
    # The limit is the one given or the next one in, so that no optimizer can fold the Range.
    nearer = g.constant(limit - (1 if delta > 0 else -1), dtype)
    fed = g.op("Where", g.input((), bool), g.constant(limit, dtype), nearer)
    first, step = g.constant(start, dtype), g.constant(delta, dtype)
    indices = g.op("Range", first, fed, step, shapes=[(len(range(start, limit, delta)),)])
    g.op("Gather", x, indices, axis=g.choice("axis", None, -1))
    g.has_static_shapes = False


@block(17, since=11)
def focus(g: Blueprint) -> None:
    """YOLO's stem: every second pixel, in four phases, stacked as channels."""
    shape = g.choice("of", (1, 2, 4, 4), (2, 1, 4, 6), rare=[(1, 2, 2, 2), (1, 2, 6, 6)])
    x = g.input(g.batched(shape), _dtype(g))
    phases = list(product((0, 1), repeat=2))
    order = g.choice("phases", [0, 1, 2, 3], [0, 2, 1, 3], [0, 1, 1, 3], rare=[[3, 2, 1, 0]])
    end, parts = g.choice("up_to", END, 2, rare=[4]), []
    for row, column in (phases[it] for it in order):
        if g.strays("in_two_steps"):
            rows = g.op("Slice", x, starts=[row], ends=[end], axes=[2], steps=[2])
            parts.append(g.op("Slice", rows, starts=[column], ends=[end], axes=[3], steps=[2]))
        else:
            axes = g.choice("axes", [2, 3], [3, 2], [-2, -1])
            parts.append(
                g.op("Slice", x, starts=[row, column], ends=[end] * 2, axes=axes, steps=[2, 2])
            )
    g.op("Concat", *parts, axis=g.choice("along", 1, 2, rare=(-3, 0)))


@block(17, since=11)
def shuffled(g: Blueprint) -> None:
    """Pixel and channel shuffles, spelled as Reshape, Transpose and Reshape."""
    x = g.op("Reshape", g.input((1, 8, 2, 2), _dtype(g)), shape=[1, 2, 2, 2, 2, 2])
    perms = ([0, 1, 4, 2, 5, 3], [0, 3, 4, 1, 5, 2], [0, 1, 4, 3, 5, 2], [0, 2, 1, 3, 4, 5])
    x = g.op("Transpose", x, perm=g.choice("perm", *perms))
    g.op("Reshape", x, shape=g.choice("to", [1, 2, 4, 4], [1, 2, 2, 8]))


_PUSHED = (
    "Add",
    "Where",
    "Concat",
    "MaxPool",
    "ReduceMean",
    "Softmax",
    "ArgMax",
    "Resize",
    "Pad",
    "Slice",
    "Split",
    "Gather",
    "Unsqueeze",
    "Squeeze",
    "Tile",
    "Reshape",
)
_FAMILY = SeedFamily(
    *(around.form(op.lower(), "with*", layer=op) for op in LAYERS if op in _PUSHED),
    around.form("softmax_opset_12", "with*", layer="Softmax", opset=12),
    around.form("any_layer"),
    view,
    *(
        view.form(f"{op.lower()}d", "axes", "perm", "reversed", by=op)
        for op in ("Unsqueeze", "Squeeze")
    ),
    unbound,
    unbound.form("sliced", "at", "step", "axis", by="slice"),
    ranged,
    focus,
    shuffled.form("pixels", "perm", "to"),
)
CASES, draw = _FAMILY.cases, _FAMILY.draw
