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

# These only move values, or ask whether they are numbers. NaN means the same to every kernel.
_MOVING = frozenset(
    """
    BitCast CenterCropPad Compress Concat ConcatFromSequence Constant ConstantOfShape DepthToSpace
    Dropout Equal Expand EyeLike Flatten Gather GatherElements GatherND Identity IsInf IsNaN
    MaxUnpool OneHot Pad Reshape ReverseSequence SequenceAt SequenceConstruct SequenceErase Shape
    Size Slice SpaceToDepth Split SplitToSequence Squeeze TensorScatter Tile Transpose Trilu
    Unsqueeze Where RandomNormal RandomNormalLike RandomUniform RandomUniformLike
    ArrayFeatureExtractor Imputer LabelEncoder OneHotEncoder ZipMap
    """.split()  # noqa: SIM905
)
# These select or compare values, or round them in a way that the model spells out.
_SELECTING = frozenset(
    """
    Abs ArgMax ArgMin Binarizer Cast CastLike Ceil Clip Floor GlobalMaxPool Greater GreaterOrEqual
    Hardmax Less LessOrEqual Max MaxPool Min Mod Neg NonMaxSuppression NonZero ReduceMax ReduceMin
    Relu Round Sign ThresholdedRelu TopK Unique
    """.split()  # noqa: SIM905
)
_PRODUCTS = frozenset({"Conv", "ConvTranspose", "Gemm", "MatMul", "FusedMatMul"})
_SUMS = _PRODUCTS | frozenset(
    """
    AveragePool CumSum Einsum GlobalAveragePool GlobalLpPool LpPool Mean ReduceL1 ReduceL2
    ReduceLogSum ReduceMean ReduceProd ReduceSum ReduceSumSquare Sum
    """.split()  # noqa: SIM905
)
_ALGEBRAIC = _SUMS - {"ReduceLogSum"} | frozenset(
    """
    Add DequantizeLinear Div Mul Pow PRelu Range Reciprocal ScatterElements ScatterND Sqrt Sub
    """.split()  # noqa: SIM905
)
_TREES = ("TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor")
# These compare or count with their operands, and round only what they then give.
_COMPARING = ("Range", "Shrink", *_TREES)
_TESTING_FOR_NAN = frozenset({"Equal", "Imputer", "IsInf", "IsNaN", "LabelEncoder", *_TREES})
# Their later operands are settings, which a perturbation would turn into other settings.
_DATA_OPERANDS = {"Pow": 1, "Resize": 1, "Upsample": 1, **dict.fromkeys(_COMPARING, 0)}
# Approximations whose error is absolute: relative to 1, or to the operand, but not to the result.
_ERROR_RELATIVE_TO_ONE = frozenset(
    {"Sigmoid", "HardSigmoid", "Softplus", "LogSoftmax"}
    | {"BlackmanWindow", "HammingWindow", "HannWindow"}
)
_ERROR_RELATIVE_TO_ONE_BELOW_ZERO = frozenset({"Elu", "Celu", "Selu"})
_ERROR_RELATIVE_TO_OPERAND = frozenset(
    {"Gelu", "HardSwish", "Mish", "Swish", "BiasGelu", "FastGelu", "QuickGelu"}
)
# These mix values by weights that they compute, so a large one spills into its neighbours.
_ERROR_RELATIVE_TO_LARGEST = frozenset({"DFT", "STFT", "AffineGrid", "GridSample", "RoiAlign"})
_UNDERFLOWING = frozenset({"Exp", "Softmax"})
_LARGE_WEIGHT = 2**16
# Adding one of these and taking it away again is the usual way to round to a whole number.
_ROUNDING_CONSTANTS = {"float32": (2**23, 1.5 * 2**23), "float64": (2**52, 1.5 * 2**52)}
_DECIMAL_DEFAULTS = {
    **{
        f"{kind}Normalization": "epsilon" for kind in ("Batch", "Group", "Instance", "Layer", "RMS")
    },
    **dict.fromkeys(("HardSigmoid", "LeakyRelu", "LRN", "Selu"), "alpha"),
}
_DENOMINATOR = {"Div": 1, "Reciprocal": 0, "Pow": 0}


def only_moves(operation: Operation) -> bool:
    return operation.function is not None or operation.op_type in _MOVING


def rounds(operation: Operation) -> bool:
    return not only_moves(operation) and operation.op_type not in _SELECTING


def tests_for_nan(operation: Operation) -> bool:
    return operation.op_type in _TESTING_FOR_NAN


def is_sum(operation: Operation) -> bool:
    return operation.op_type in _SUMS


def is_algebraic(operation: Operation) -> bool:
    """Whether every kernel gets a result exactly if its type can hold it."""
    return operation.op_type in _ALGEBRAIC


def rounds_integers(operation: Operation, operands: Values) -> bool:
    """onnxruntime takes int64 through float64 in these."""
    op = operation.op_type
    is_listed = op in ("Pow", "Einsum") or (
        op.startswith("Reduce") and op[6:] not in ("Max", "Min")
    )
    return is_listed and operands[0].dtype == np.int64


def rounds_on_purpose(operation: Operation, operands: Values) -> bool:
    return operation.op_type in ("Add", "Sub") and any(
        value.size == 1 and abs(value.item()) in _ROUNDING_CONSTANTS.get(value.dtype.name, ())
        for value in operands
    )


def is_perturbed(operation: Operation, position: int, value: Any) -> bool:
    if not holds_floats(value) or value.dtype.itemsize < 2:
        return False
    if operation.op_type in _PRODUCTS and position == 1 and value.size >= _LARGE_WEIGHT:
        return False  # Perturbing the other factor moves the products as far, and copies no weight.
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
