"""Which of onnx's inferred shapes are believed.

onnx's inference and onnxruntime's kernels are written apart, and differ in many corners. So an
operator's shapes are unknown unless it is listed here, and then only outside its doubtful forms.
"""

from math import floor

import numpy as np

from onnx_conformance.rewrite.ir import Node, Shape
from onnx_conformance.rewrite.shapes.sizes import UNKNOWN, sizes_of

_TRUSTED = frozenset(
    """
    Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Cast CastLike Ceil Celu Clip Cos Cosh Elu Erf
    Exp Floor Gelu HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Log Mish Neg Not Reciprocal
    Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Swish Tan Tanh
    ThresholdedRelu

    Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less
    LessOrEqual Max Mean Min Mod Mul Or Pow PRelu Sub Sum Where Xor

    BatchNormalization CumSum Dropout GroupNormalization Hardmax InstanceNormalization
    LayerNormalization LogSoftmax LpNormalization LRN RMSNormalization RotaryEmbedding Softmax Trilu

    ArgMax ArgMin ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin
    ReduceProd ReduceSum ReduceSumSquare TopK

    AveragePool Conv ConvTranspose Gemm GlobalAveragePool GlobalMaxPool GRU LpPool LSTM MatMul
    MaxPool Resize RNN Upsample

    ConvInteger DequantizeLinear DynamicQuantizeLinear MatMulInteger QLinearConv QLinearMatMul
    QuantizeLinear

    Concat Constant ConstantOfShape DepthToSpace Expand Flatten Gather GatherElements GatherND
    NonZero Pad Range Reshape ScatterElements ScatterND Shape Size Slice SpaceToDepth Split Squeeze
    Tile Transpose Unsqueeze

    RandomNormal RandomNormalLike RandomUniform RandomUniformLike
    """.split()  # noqa: SIM905
)
_WITH_STATISTICS = ("BatchNormalization", "LayerNormalization")
_POOLS = ("AveragePool", "LpPool", "MaxPool")
_FIRST_OPSET_WITH_NEGATIVE_AXES = 11
_INT_MAXES = (2**31 - 1, 2**63 - 1)


def trusted_part(node: Node, output: int, inferred: Shape | None, opset: int) -> Shape | None:
    """An output's inferred shape, without what onnxruntime may compute otherwise."""
    if inferred is None or node.op not in _TRUSTED or _has_doubtful_rank(node, output):
        return None
    if opset < _FIRST_OPSET_WITH_NEGATIVE_AXES:
        if node.op in ("Squeeze", "Unsqueeze") and min(node.attrs.get("axes") or [0]) < 0:
            return None
        if node.op == "Slice" and len(node.inputs) > 1:
            # onnx keeps the symbol of an axis that is cut.
            inferred = tuple(dim if isinstance(dim, int) else UNKNOWN for dim in inferred)
    first = _first_doubtful_axis(node, inferred)
    return inferred if first is None else inferred[:first] + (UNKNOWN,) * len(inferred[first:])


def _has_doubtful_rank(node: Node, output: int) -> bool:
    if node.op == "Squeeze":
        axes = node.input(1)
        if axes is None and "axes" not in node.attrs:
            return any(isinstance(dim, str) for dim in node.inputs[0].shape or ())
        return not (node.attrs["axes"] if axes is None else sizes_of(axes))
    if node.op == "PRelu":
        # onnxruntime lets the slope widen x.
        x, slope = (it.shape for it in node.inputs)
        if x is None or slope is None or len(slope) > len(x):
            return True
        return any(a not in (1, b) and b == 1 for a, b in zip(slope[::-1], x[::-1], strict=False))
    return output > 0 and node.op in _WITH_STATISTICS


def _first_doubtful_axis(node: Node, inferred: Shape) -> int | None:
    if node.op in _POOLS:
        return 2 if _has_doubtful_window(node, inferred) else None
    if node.op == "ConvTranspose":
        return 2 if _has_doubtful_spread(node) else None
    if node.op in ("Resize", "Upsample"):
        is_doubtful = _has_doubtful_scale(node)
    elif node.op == "Range":
        is_doubtful = node.inputs[0].dtype not in (np.int16, np.int32, np.int64)
    elif node.op == "NonZero":
        is_doubtful = not node.inputs[0].shape
    else:
        is_doubtful = node.op == "Slice" and _runs_backwards_to_int_max(node)
    return 0 if is_doubtful else None


def _has_doubtful_window(node: Node, inferred: Shape) -> bool:
    spatial, rounds_up = (node.inputs[0].shape or ())[2:], node.attrs.get("ceil_mode")
    strides, dilations = (node.attrs.get(it, [1] * len(spatial)) for it in ("strides", "dilations"))
    pads = node.attrs.get("pads", [0] * 2 * len(spatial))
    auto_pad = node.attrs.get("auto_pad", "NOTSET")
    if auto_pad != "NOTSET" and (rounds_up or any(pads)):
        return True
    if auto_pad.startswith("SAME"):
        return any(gap != 1 for gap in dilations)
    for axis, (size, count) in enumerate(zip(spatial, inferred[2:], strict=False)):
        if isinstance(size, int) and isinstance(count, int):
            reach = (node.attrs["kernel_shape"][axis] - 1) * dilations[axis] + 1
            is_oversized = reach > size + pads[axis] + pads[axis + len(spatial)]
            # Before opset 22, onnx also counts a last window that starts past the input.
            if is_oversized or (rounds_up and (count - 1) * strides[axis] >= size + pads[axis]):
                return True
    return False


def _has_doubtful_spread(node: Node) -> bool:
    strides, kernel = node.attrs.get("strides", ()), (node.inputs[1].shape or ())[2:]
    if len(node.attrs.get("output_shape", kernel)) != len(kernel):
        return True
    covers = all(isinstance(k, int) and k >= s for k, s in zip(kernel, strides, strict=False))
    is_same = node.attrs.get("auto_pad", "NOTSET").startswith("SAME")
    return is_same and (not covers or any(node.attrs.get("output_padding", ())))


def _has_doubtful_scale(node: Node) -> bool:
    """Whether size · scale may round to another integer in float32 than in float64."""
    if node.attrs.get("keep_aspect_ratio_policy", "stretch") != "stretch":
        return not _has_whole_ratios(node)
    given, shape = node.input(1 if len(node.inputs) == 2 else 2), node.inputs[0].shape or ()
    is_known = given is not None and given.is_constant
    scales = given.values.ravel() if given and is_known else node.attrs.get("scales", ())
    sizes = [shape[axis] for axis in node.attrs.get("axes", range(len(shape)))] if shape else []
    return any(
        isinstance(size, int)
        and floor(np.float32(size) * np.float32(scale)) != floor(size * float(scale))
        for size, scale in zip(sizes, scales, strict=False)
    )


def _has_whole_ratios(resize: Node) -> bool:
    """Whether each wanted size is a multiple of the input's, so that nothing is rounded."""
    shape, given = resize.inputs[0].shape or (), resize.input(3)
    wanted = None if given is None else sizes_of(given)
    axes = resize.attrs.get("axes", range(len(shape)))
    return bool(shape and wanted) and all(
        isinstance(size, int) and isinstance(old, int) and old > 0 and size % old == 0
        for size, old in zip(wanted or (), (shape[axis] for axis in axes), strict=False)
    )


def _runs_backwards_to_int_max(node: Node) -> bool:
    """onnxruntime reads that end as "all the way", and the specification as "nothing"."""
    steps = node.input(4)
    if steps is None:
        return False
    pairs = zip(sizes_of(node.inputs[2]) or (), sizes_of(steps) or (), strict=False)
    return any(end in _INT_MAXES and isinstance(step, int) and step < 0 for end, step in pairs)
