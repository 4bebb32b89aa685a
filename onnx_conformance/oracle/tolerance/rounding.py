"""Where and how each operator rounds."""

from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import (
    holds_floats,
    magnitude,
    rounding_unit,
    smallest_normal,
)
from onnx_conformance.oracle.execution.kernels import Operation, Values

# These only move, select or compare values, or round them in a way that the model spells out.
_EXACT = frozenset(
    """
    Abs ArgMax ArgMin BitCast Cast CastLike Ceil CenterCropPad Clip Compress Concat
    ConcatFromSequence Constant ConstantOfShape DepthToSpace Dropout Equal Expand EyeLike Flatten
    Floor Gather GatherElements GatherND GlobalMaxPool Greater GreaterOrEqual Hardmax IsInf IsNaN
    Less LessOrEqual Max MaxPool MaxUnpool Min Mod Neg NonMaxSuppression NonZero OneHot Pad
    ReduceMax ReduceMin Relu Reshape ReverseSequence Round SequenceAt SequenceConstruct Shape Sign
    Size Slice SpaceToDepth Split SplitToSequence Squeeze ThresholdedRelu Tile TopK Transpose Trilu
    Unique Unsqueeze Where RandomNormal RandomNormalLike RandomUniform RandomUniformLike
    """.split()  # noqa: SIM905
)
# Their later operands are settings, which a perturbation would turn into other settings.
_DATA_OPERANDS = {"Pow": 1, "Resize": 1, "Upsample": 1, "Range": 0}
# Approximations whose error is absolute: relative to 1, or to the operand, but not to the result.
_ERROR_RELATIVE_TO_ONE = frozenset(
    {"Sigmoid", "HardSigmoid", "Softplus", "LogSoftmax"}
    | {"BlackmanWindow", "HammingWindow", "HannWindow"}
)
_ERROR_RELATIVE_TO_ONE_BELOW_ZERO = frozenset({"Elu", "Celu", "Selu"})
_ERROR_RELATIVE_TO_OPERAND = frozenset({"Gelu", "HardSwish", "Mish", "Swish"})
# These mix values by weights that they compute, so a large one spills into its neighbours.
_ERROR_RELATIVE_TO_LARGEST = frozenset({"DFT", "STFT", "AffineGrid", "GridSample", "RoiAlign"})
_UNDERFLOWING = frozenset({"Exp", "Softmax"})
_PRODUCTS = frozenset({"Conv", "ConvTranspose", "Gemm", "MatMul"})
_LARGE_WEIGHT = 2**16
_SMALLEST_MASK = 8
_DECIMAL_DEFAULTS = {
    **{
        f"{kind}Normalization": "epsilon" for kind in ("Batch", "Group", "Instance", "Layer", "RMS")
    },
    **dict.fromkeys(("HardSigmoid", "LeakyRelu", "LRN", "Selu"), "alpha"),
}
_DENOMINATOR = {"Div": 1, "Reciprocal": 0, "Pow": 0}


def rounds(operation: Operation) -> bool:
    return operation.function is None and operation.op_type not in _EXACT


def inverts_mask(operation: Operation, operands: Values) -> bool:
    """`1 - mask` is exact, and the huge factor that follows would blow any error up."""
    if operation.op_type != "Sub":
        return False
    one, mask = sorted(operands, key=np.size)
    if one.size != 1 or mask.size < _SMALLEST_MASK or one.item() != 1:
        return False
    return bool(((mask == 0) | (mask == 1)).all())


def is_perturbed(operation: Operation, position: int, value: Any) -> bool:
    if operation.op_type in _PRODUCTS and position == 1:
        # Perturbing the other factor moves the products as far, and copies no weight.
        return bool(value.size < _LARGE_WEIGHT)
    return position < _DATA_OPERANDS.get(operation.op_type, position + 1)


def _interpolates(operation: Operation) -> bool:
    modes = (attribute.s for attribute in operation.node.attribute if attribute.name == "mode")
    return operation.op_type in ("Resize", "Upsample") and next(modes, b"nearest") != b"nearest"


def error_floor(operation: Operation, operands: Values) -> Any:
    """The least magnitude that a result's error is taken from."""
    if operation.op_type in _ERROR_RELATIVE_TO_LARGEST or _interpolates(operation):
        return float(magnitude(operands[0]).max(initial=0))
    if operation.op_type in _UNDERFLOWING:  # A zero from these may be any tiny number.
        dtype = operands[0].dtype
        return smallest_normal(dtype) / (1 if dtype == np.float16 else rounding_unit(dtype))
    if operation.op_type in _ERROR_RELATIVE_TO_ONE:
        return 1.0
    if operation.op_type in _ERROR_RELATIVE_TO_ONE_BELOW_ZERO:
        return (operands[0] < 0).astype(np.float32)
    if operation.op_type in _ERROR_RELATIVE_TO_OPERAND:
        return np.abs(operands[0])
    return None


def denominator_position(operation: Operation, operands: Values) -> int | None:
    position = _DENOMINATOR.get(operation.op_type)
    if position is None or not holds_floats(operands[position]):
        return None
    return None if operation.op_type == "Pow" and (operands[1] >= 0).all() else position


def has_decimal_default(operation: Operation) -> bool:
    """A default such as 1e-5 is a float32 to onnxruntime, and a float64 to many optimizers."""
    name = _DECIMAL_DEFAULTS.get(operation.op_type)
    return name is not None and all(a.name != name for a in operation.node.attribute)
