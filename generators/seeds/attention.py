"""Attention as exporters write it: encoders, decoders with caches, and the bare product.

Batch, heads and sequence are equally long where they can be, so that a wrong axis stays valid.
"""

from itertools import pairwise

from onnx_conformance.cases import Value, Weights

from ._parts.blocks import SeedFamily, block
from ._parts.blueprint import END, Blueprint
from ._parts.positions import counted, from_an_offset, rotation, size_of
from ._parts.scores import attend

_HEADS = 2
_HEADS_FIRST = [0, 2, 1, 3]
_LAST_TWO_SWAPPED = [0, 1, 3, 2]


def _floats(g: Blueprint) -> str:
    return g.choice("in", "float32", "float16", rare=["float64"])


def _reshaped(g: Blueprint, x: Value, *tail: int) -> Value:
    """Batch and sequence stay."""
    spelling = g.choice("reshaped_by", "zeros", "shapes", rare=["minus_one"])
    if spelling != "shapes":
        return g.op("Reshape", x, shape=[0, 0 if spelling == "zeros" else -1, *tail])
    sizes = [g.op("Unsqueeze", size_of(g, x, axis), axes=[0]) for axis in (0, 1)]
    target = g.op("Concat", *sizes, *(g.constant([it]) for it in tail), axis=0)
    return g.op("Reshape", x, target, shapes=[(*x.shape[:2], *tail)])


def _heads(g: Blueprint, x: Value, count: int, perm: list[int] = _HEADS_FIRST) -> Value:
    return g.op("Transpose", _reshaped(g, x, count, x.shape[-1] // count), perm=perm)


def _merged(g: Blueprint, context: Value) -> Value:
    perm = g.choice("merged_by", _HEADS_FIRST, [0, 2, 3, 1], rare=[[0, 1, 2, 3]])
    context = g.op("Transpose", context, perm=perm)
    if g.strays("merged_into_rows"):
        return g.op("Reshape", context, shape=[-1, context.shape[2] * context.shape[3]])
    return _reshaped(g, context, context.shape[2] * context.shape[3])


def _linear(g: Blueprint, x: Value, width: int) -> Value:
    """Small weights keep the Softmax from saturating, which would hide a wrong scale."""
    weight = Weights(lambda random: random.uniform(-0.5, 0.5, (x.shape[-1], width)))
    return g.op("MatMul", x, g.constant(weight, x.dtype))


def _projections(g: Blueprint, x: Value, *widths: int) -> list[Value]:
    packing = g.choice("projected", "apart", "then_sliced", "then_split")
    if packing == "apart":
        parts = [_linear(g, x, width) for width in widths]
    elif packing == "then_split":
        parts = g.op_many("Split", _linear(g, x, sum(widths)), outputs=3, axis=2, split=widths)
    else:
        packed = _linear(g, x, sum(widths))
        cuts = [0, widths[0], widths[0] + widths[1], END]
        steps = [1] if g.strays("slices_have_steps") else None
        parts = [
            g.op("Slice", packed, starts=[start], ends=[end], axes=[2], steps=steps)
            for start, end in pairwise(cuts)
        ]
    biased = g.choice("biases", "qkv", "none", "qv")
    return [
        g.commuted("Add", it, _bias(g, role, it)) if role in biased else it
        for role, it in zip("qkv", parts, strict=True)
    ]


def _bias(g: Blueprint, role: str, x: Value) -> Value:
    return g.weights(x.shape[-1:], x.dtype) if role == "k" else g.parameter(f"{role}_bias", x)


def _normalized(g: Blueprint, x: Value) -> Value:
    scale, bias = (g.weights(x.shape[-1:], x.dtype) for _ in range(2))
    if g.has("LayerNormalization"):
        return g.op("LayerNormalization", x, scale, bias)
    centred = g.op("Sub", x, g.op("ReduceMean", x, axes=[-1]))
    variance = g.op("ReduceMean", g.op("Pow", centred, g.constant(2, x.dtype)), axes=[-1])
    deviation = g.op("Sqrt", g.op("Add", variance, g.constant(1e-5, x.dtype)))
    return g.op("Add", g.op("Mul", g.op("Div", centred, deviation), scale), bias)


def _cached(g: Blueprint, new: Value, past: Value) -> Value:
    parts = [new, past] if g.strays("cache_comes_last") else [past, new]
    present = g.op("Concat", *parts, axis=g.choice("cache_axis", -2, 2))
    g.output(present)
    return present


def _repeated(g: Blueprint, x: Value, times: int) -> Value:
    """Each key or value head serves several query heads."""
    axis = g.choice("repeated_along", 2, 1)
    spread = [1] * 5
    spread[axis] = times
    copies = g.op("Expand", g.op("Unsqueeze", x, axes=[axis]), shape=spread)
    return g.op("Reshape", copies, shape=[0, x.shape[1] * times, -1, x.shape[3]])


@block(18, 13, since=11)
def dot_product(g: Blueprint) -> None:
    shape, dtype = (g.symbol("batch", 2), _HEADS, 2, 4), _floats(g)
    memory = g.choice("keys", shape, (2, 2, 3, 4), (2, 1, 2, 4), (1, 2, 2, 4))
    query, key = g.input(shape, dtype), g.input(memory, dtype)
    value = g.input((*memory[:3], g.choice("value_width", 4, 3)), dtype)
    if g.strays("key_transposed_in_3d"):
        flat = g.op("Transpose", g.op("Reshape", key, shape=[-1, *memory[2:]]), perm=[0, 2, 1])
        key = g.op("Reshape", flat, shape=[-1, memory[1], memory[3], memory[2]])
    else:
        key = g.op("Transpose", key, perm=g.choice("key_perm", _LAST_TWO_SWAPPED, [0, 2, 3, 1]))
    attend(g, query, key, value)


@block(12, 14, 17, since=11)
def encoder(g: Blueprint) -> None:
    """BERT's layer, from the norm before it to the residual sum after it."""
    hidden, g.may_raise_rank = 8, False
    x = g.input((g.symbol("batch", 2), 2, hidden), _floats(g))
    x = g.op("Tanh", x) if g.strays("no_norm") else _normalized(g, x)
    query, key, value = _projections(g, x, hidden, hidden, g.choice("value_width", hidden, 4))
    if g.strays("query_scaled_early"):
        query = g.op("Mul", query, g.number("early_scale", 0.5, query))
    perm = g.choice("key_perm", [0, 2, 3, 1], _HEADS_FIRST, [0, 1, 3, 2])
    key = _heads(g, key, _HEADS, perm)
    key = g.op("Transpose", key, perm=_LAST_TWO_SWAPPED) if perm == _HEADS_FIRST else key
    context = attend(g, _heads(g, query, _HEADS), key, _heads(g, value, _HEADS))
    y = g.op("Add", _linear(g, _merged(g, context), hidden), g.weights((hidden,), x.dtype))
    if y.rank == x.rank:
        y = g.commuted("Add", y, x)
    _normalized(g, y)


@block(18, since=13)
def decoder(g: Blueprint) -> None:
    """LLaMA's layer. onnxruntime's grouped kernel takes no head that is narrower than 16."""
    g.may_raise_rank = False
    heads, shared = g.choice("heads", (_HEADS, _HEADS), (4, 2), rare=[(2, 1)])
    width, batch = (4, 2) if heads == shared else (16, 1)
    batch, length = g.symbol("batch", batch), g.choice("tokens", 2, 1)
    x = g.input((batch, length, 4), _floats(g))
    parts = _projections(g, x, heads * width, shared * width, shared * width)
    query, key, value = map(_heads, [g] * 3, parts, (heads, shared, shared))
    cache = (batch, shared, g.symbol("past", g.choice("past", 2, 0, rare=[3])), width)
    pasts = [] if g.strays("no_cache") else [g.input(cache, x.dtype) for _ in range(2)]
    kind = g.choice("positions", "counted", "none", "offset")
    if kind == "counted":
        row = counted(g, size_of(g, pasts[0], 2) if pasts else None, size_of(g, x, 1), length)
        sizes = g.op("Slice", g.op("Shape", x), starts=[0], ends=[2])
        positions = g.op("Expand", row, sizes, shapes=[x.shape[:2]])
    elif kind == "offset":
        positions = from_an_offset(g, batch, length)
    if kind != "none":
        query, key = map(rotation(g, positions, x, width), (query, key))
    if pasts:
        key, value = _cached(g, key, pasts[0]), _cached(g, value, pasts[1])
    if heads != shared:
        key, value = (_repeated(g, it, heads // shared) for it in (key, value))
    _merged(g, attend(g, query, g.op("Transpose", key, perm=_LAST_TWO_SWAPPED), value))


@block(18, since=11)
def cross(g: Blueprint) -> None:
    """Whisper's decoder, which reads keys and values that were split into heads before."""
    g.may_raise_rank = False
    batch, dtype = g.symbol("batch", 2), _floats(g)
    query = _heads(g, g.input((batch, 2, 8), dtype), _HEADS)
    if g.strays("rotated"):
        query = rotation(g, from_an_offset(g, batch, 2), query, 4)(query)
    key, value = (g.input((batch, _HEADS, g.choice("memory", 3, 2), 4), dtype) for _ in range(2))
    _merged(g, attend(g, query, g.op("Transpose", key, perm=_LAST_TWO_SWAPPED), value))


@block(23, since=23)
def operator(g: Blueprint) -> None:
    """The standard operator, with the cache and the repeated heads still outside it."""
    query, key, value = (g.input((2, heads, 2, 4)) for heads in (4, 2, 2))
    if not g.strays("no_cache"):
        key, value = (_cached(g, it, g.input((2, 2, 3, 4))) for it in (key, value))
    key, value = _repeated(g, key, 2), _repeated(g, value, 2)
    mask = g.input((2, key.shape[2])) if g.strays("masked") else None
    is_causal, scale = g.choice("is_causal", None, 1), g.choice("scale", None, 0.2)
    g.op("Attention", query, key, value, mask, is_causal=is_causal, scale=scale)


@block(18, since=13)
def contrib(g: Blueprint) -> None:
    """onnxruntime's own operator, with projections and a scale still outside it."""
    g.may_raise_rank = False
    query, key, value = _projections(g, g.input((2, 2, 8)), 8, 8, 8)
    if g.strays("query_scaled"):
        query = g.op("Mul", query, g.number("early_scale", 0.3, query))
    bias = g.weights((24,)) if g.strays("own_bias") else None
    scale, is_causal = g.choice("scale", None, 0.2), g.choice("unidirectional", None, 1)
    options = {"num_heads": _HEADS, "scale": scale, "unidirectional": is_causal}
    g.contrib("MultiHeadAttention", query, key, value, bias, like=query, **options)


_BERT = encoder.form("bert", "*", mask="padding", symbolic=True)
_LLAMA = decoder.form("llama", "*", mask="causal", biases="none", positions="offset")
_GROUPED = _LLAMA.form(
    "grouped",
    *("mask_hides", "repeated_along", "scale", "softmax_axis", "interleaved", "no_cache", "tokens"),
    heads=(4, 2),
    positions="counted",
    rotary_from="contrib",
    mask_also_pads=True,
)
_FAMILY = SeedFamily(
    dot_product,
    dot_product.form("masked", "mask_for", "nan_as_zero", mask="additive"),
    _BERT,
    encoder.form("masked", "mask_for", "projected", "q_bias", mask="additive", opset=18),
    _LLAMA,
    _LLAMA.form("counted", "symbolic", positions="counted"),
    _LLAMA.form("grouped_by_hand", "repeated_along", "symbolic", heads=(4, 2)),
    _GROUPED,
    _GROUPED.form("packed", projected="then_sliced", slices_have_steps=True),
    decoder.form("gpt2", "mask", "projected", positions="none"),
    cross.form("plain", "rotated", "mask", "memory", "merged*"),
    operator,
    contrib,
    contrib.form(
        "biased", "query_scaled", "scale", "uni*", "projected", biases="none", own_bias=True
    ),
)
CASES, draw = _FAMILY.cases, _FAMILY.draw
