"""All that the oracle knows of an operator, in one record each.

Knowledge only ever helps to account for a change or to find a valid input. An operator without a
record is held to the strictest rules, so a gap here can cost an `equal` but never gives one.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum, auto
from functools import cache
from math import inf

from onnx import NodeProto, defs

_DOMAINS = ("", "ai.onnx", "ai.onnx.ml", "com.microsoft")


class Behaviour(IntEnum):
    """How the results follow from the data. The later, the more can hide from a random input."""

    MOVES = auto()
    POLYNOMIAL = auto()
    SMOOTH = auto()
    BENDS = auto()
    STEPS = auto()
    UNKNOWN = auto()


class Use(Enum):
    """What an operand is for. Where a tensor has several uses, the first counts."""

    INDEX = auto()
    LENGTH = auto()
    MASK = auto()
    COUNT = auto()  # It sets the size of a tensor or a loop, so it must stay small.
    PADS = auto()  # A count that may be negative.
    AXES = auto()
    PARTS = auto()  # Sizes that add up to an axis.
    SHAPE = auto()
    RATIO = auto()  # From 0 up to, but not, 1.
    SCALE = auto()  # Of a quantization, so above 0.
    DIVISOR = auto()
    DATA = auto()


class Image(Enum):
    """How the range of the result follows from those of the operands."""

    HULL = auto()  # It lies between the least and the greatest of the data, and 0 with `pads`.
    CORNERS = auto()  # Element by element, and monotonic on either side of 0.
    ABSOLUTE = auto()  # A sum of products, which is largest where all factors are.


class ErrorScale(Enum):
    """What an approximation's error is relative to, where that is not its result."""

    ONE = auto()
    ONE_BELOW_ZERO = auto()
    OPERAND = auto()
    LARGEST = auto()  # It mixes values by weights that it computes, so a large one spills over.
    UNDERFLOW = auto()


class Undefined(Enum):
    """Where the specification leaves the result open, beside an integer's overflow."""

    OUT_OF_RANGE = auto()
    REPEATED_INDEX = auto()
    OVERSIZED_WINDOW = auto()
    UNEQUAL_SHAPES = auto()
    NAN = auto()


@dataclass(frozen=True)
class Operator:
    behaviour: Behaviour = Behaviour.UNKNOWN
    data: tuple[int, ...] | None = None
    """The operands that it computes with, where the others are settings."""
    uses: Mapping[int, Use] = field(default_factory=dict)
    """For the operands whose names in the schema do not tell."""
    levels: tuple[float, ...] = ()
    """Where it bends, steps or is steepest, beside its constants and attributes."""
    image: Image | tuple[float, float] | None = None
    pads: bool = False
    undefined: Undefined | None = None
    rounds: bool = True
    is_exact: bool = False
    """Whether every kernel gets a result exactly if its type can hold it."""
    sums: bool = False
    error_scale: ErrorScale | None = None
    pole: int | None = None
    """The operand that divides."""
    rounds_int64: bool = False
    """onnxruntime takes these through float64."""
    tests_for_nan: bool = False
    compares: bool = False
    """Whether its operands are levels for each other."""
    decides: bool = False
    """Whether it gives truths."""
    keys: tuple[str, ...] = ()
    """How the names of the attributes begin that hold the values which it looks for."""
    gives: tuple[str, ...] = ()
    """The same for the attributes that hold all of its results."""
    indexed: int = 0
    """The operand into which its indices point, along `indexed_axis` unless an attribute says."""
    indexed_axis: int = 0
    measures: bool = False
    """Whether it reads only its operand's shape."""
    is_random: bool = False
    filters: bool = False
    """Whether its data decide how many results there are."""
    slides: bool = False
    """Whether it moves a window along the spatial axes."""
    cache: int | None = None
    """The first operand that holds a cache, to which it appends by itself."""


_MOVING = Operator(Behaviour.MOVES, data=(0,), image=Image.HULL, rounds=False)
_MAKING = Operator(Behaviour.MOVES, data=(), rounds=False)
_ARITHMETIC = Operator(Behaviour.POLYNOMIAL, image=Image.CORNERS, is_exact=True)
_SUM = Operator(Behaviour.POLYNOMIAL, image=Image.ABSOLUTE, is_exact=True, sums=True)
_MEAN = replace(_SUM, data=(0,), image=Image.HULL)
_NORM = Operator(Behaviour.SMOOTH, data=(0,), image=(0, inf), is_exact=True, sums=True)
_SMOOTH = Operator(Behaviour.SMOOTH)
_MONOTONIC = Operator(Behaviour.SMOOTH, image=Image.CORNERS)
_KINK = Operator(Behaviour.BENDS, levels=(0,), image=Image.CORNERS)
_LIMIT = Operator(
    Behaviour.BENDS, image=Image.CORNERS, rounds=False, undefined=Undefined.NAN, compares=True
)
_EXTREME = replace(_LIMIT, data=(0,), image=Image.HULL, compares=False)
_STEP = Operator(Behaviour.STEPS, image=Image.CORNERS, rounds=False)
_CHOICE = Operator(Behaviour.STEPS, data=(0,), rounds=False, undefined=Undefined.NAN)
_MIXING = Operator(Behaviour.SMOOTH, error_scale=ErrorScale.LARGEST)
_LOOKUP = Operator(rounds=False)

_RECORDS = {
    "Compress ConcatFromSequence DepthToSpace Dropout Expand Flatten Gather GatherElements "
    "GatherND Identity ReverseSequence SequenceAt SequenceErase SpaceToDepth Split "
    "SplitToSequence Squeeze Tile Transpose Unsqueeze Optional OptionalGetElement": _MOVING,
    "ArrayFeatureExtractor": replace(_MOVING, uses={1: Use.INDEX}, indexed_axis=-1),
    "Reshape": replace(_MOVING, uses={1: Use.SHAPE}),
    "Slice": replace(_MOVING, uses={4: Use.DIVISOR}),
    "CenterCropPad MaxUnpool Trilu": replace(_MOVING, pads=True),
    "Pad": replace(_MOVING, data=(0, 2), image=None),
    "Concat": replace(_MOVING, data=None, undefined=Undefined.UNEQUAL_SHAPES),
    "SequenceConstruct": replace(_MOVING, data=None),
    "SequenceInsert TensorScatter": replace(_MOVING, data=(0, 1)),
    "Where": replace(_MOVING, data=(1, 2)),
    "OneHot": replace(_MOVING, data=(2,)),
    "Constant EyeLike OptionalHasElement SequenceEmpty SequenceLength": _MAKING,
    "ConstantOfShape": replace(_MAKING, uses={0: Use.COUNT}),
    "Shape Size": replace(_MAKING, image=(0, 2**31 - 1), measures=True),
    "RandomNormal RandomNormalLike RandomUniform RandomUniformLike": replace(
        _MAKING, is_random=True
    ),
    "Bernoulli Multinomial": Operator(Behaviour.STEPS, is_random=True),
    "Add Mul Sub": _ARITHMETIC,
    "Neg": replace(_ARITHMETIC, rounds=False),
    "Mean Sum": replace(_ARITHMETIC, sums=True),
    "DequantizeLinear": replace(_ARITHMETIC, image=None),
    "Gemm MatMul FusedMatMul ConvTranspose MatMulInteger": _SUM,
    "Conv ConvInteger": replace(_SUM, slides=True),
    "Einsum": replace(_SUM, rounds_int64=True),
    "CumSum": replace(_SUM, data=(0,)),
    "ReduceSum ReduceSumSquare ReduceProd": replace(_SUM, data=(0,), rounds_int64=True),
    "ReduceMean": replace(_MEAN, rounds_int64=True),
    "GlobalAveragePool": _MEAN,
    "AveragePool": replace(_MEAN, pads=True, slides=True, undefined=Undefined.OVERSIZED_WINDOW),
    "Scatter ScatterElements ScatterND": replace(
        _ARITHMETIC, data=(0, 2), image=None, undefined=Undefined.REPEATED_INDEX
    ),
    "Range": replace(_ARITHMETIC, data=(), image=None, uses=dict.fromkeys(range(3), Use.COUNT)),
    "Col2Im CumProd Det Scaler LinearRegressor": Operator(Behaviour.POLYNOMIAL),
    "RotaryEmbedding": Operator(Behaviour.POLYNOMIAL, indexed=2),
    "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss": Operator(indexed_axis=1),
    "Resize Upsample": Operator(Behaviour.POLYNOMIAL, data=(0,), error_scale=ErrorScale.LARGEST),
    "AffineGrid DFT STFT": replace(_MIXING, behaviour=Behaviour.POLYNOMIAL),
    "GridSample RoiAlign": replace(_MIXING, behaviour=Behaviour.UNKNOWN),
    "Div": Operator(
        Behaviour.SMOOTH, uses={1: Use.DIVISOR}, image=Image.CORNERS, is_exact=True, pole=1
    ),
    "Reciprocal": replace(_MONOTONIC, is_exact=True, pole=0),
    "Pow": replace(_MONOTONIC, data=(0,), is_exact=True, pole=0, rounds_int64=True),
    "Sqrt": replace(_MONOTONIC, is_exact=True),
    "Asinh Atan Cosh Expm1 Log Log1p Sinh Softsign": _MONOTONIC,
    "Erf Tanh": replace(_MONOTONIC, levels=(0,)),
    "Exp": replace(_MONOTONIC, error_scale=ErrorScale.UNDERFLOW),
    "Sigmoid Softplus": replace(_MONOTONIC, levels=(0,), error_scale=ErrorScale.ONE),
    "Cos Sin": replace(_SMOOTH, image=(-1, 1)),
    "Softmax": replace(
        _SMOOTH, image=(0, 1), error_scale=ErrorScale.UNDERFLOW, undefined=Undefined.NAN
    ),
    "LogSoftmax": replace(_SMOOTH, image=(-inf, 0), error_scale=ErrorScale.ONE),
    "BlackmanWindow HammingWindow HannWindow": replace(_SMOOTH, error_scale=ErrorScale.ONE),
    "Gelu Mish Swish BiasGelu FastGelu QuickGelu": replace(_SMOOTH, error_scale=ErrorScale.OPERAND),
    "Acos Acosh Asin Atanh Tan BatchNormalization GroupNormalization InstanceNormalization "
    "LayerNormalization LpNormalization LRN MeanVarianceNormalization RMSNormalization "
    "SimplifiedLayerNormalization SkipLayerNormalization SkipSimplifiedLayerNormalization": _SMOOTH,
    "ReduceL1 ReduceL2": replace(_NORM, rounds_int64=True),
    "GlobalLpPool": _NORM,
    "LpPool": replace(_NORM, slides=True, undefined=Undefined.OVERSIZED_WINDOW),
    "ReduceLogSum": replace(_SMOOTH, sums=True, rounds_int64=True),
    "ReduceLogSumExp": replace(_SMOOTH, rounds_int64=True),
    "Abs": replace(_KINK, rounds=False),
    "Relu": replace(_KINK, rounds=False, undefined=Undefined.NAN),
    "LeakyRelu": _KINK,
    "PRelu": replace(_KINK, is_exact=True),
    "Celu Elu Selu": replace(_KINK, error_scale=ErrorScale.ONE_BELOW_ZERO),
    "HardSigmoid": replace(_KINK, levels=(), error_scale=ErrorScale.ONE),
    "HardSwish": Operator(Behaviour.BENDS, levels=(-3, 3), error_scale=ErrorScale.OPERAND),
    "Clip Max Min": _LIMIT,
    "GlobalMaxPool ReduceMax ReduceMin": _EXTREME,
    "MaxPool": replace(_EXTREME, slides=True, undefined=Undefined.OVERSIZED_WINDOW),
    "And Not Or Xor": replace(_STEP, decides=True),
    "Greater GreaterOrEqual Less LessOrEqual": replace(_STEP, compares=True, decides=True),
    "Equal": replace(_STEP, compares=True, decides=True, tests_for_nan=True),
    "IsInf IsNaN": replace(_STEP, image=None, decides=True, tests_for_nan=True),
    "RegexFullMatch": Operator(decides=True),
    "Sign": replace(_STEP, levels=(0,), undefined=Undefined.NAN),
    "Binarizer": _STEP,
    "Ceil Floor": replace(_STEP, levels=(1,)),
    "Round": replace(_STEP, levels=(0.5,)),
    "Cast CastLike": replace(_STEP, data=(0,), undefined=Undefined.OUT_OF_RANGE),
    "Mod": replace(_STEP, image=None, compares=True, uses={1: Use.DIVISOR}),
    "ThresholdedRelu BitCast BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor": replace(
        _STEP, image=None
    ),
    "Shrink": Operator(Behaviour.STEPS, data=()),
    "ArgMax ArgMin": replace(_CHOICE, image=(0, 2**31 - 1)),
    "NonZero": replace(_CHOICE, image=(0, 2**31 - 1), levels=(0,), filters=True),
    "Hardmax": replace(_CHOICE, image=(0, 1)),
    "TopK": _CHOICE,
    "Unique": replace(_CHOICE, filters=True),
    "NonMaxSuppression StringNormalizer StringSplit": replace(_LOOKUP, filters=True),
    "QuantizeLinear DynamicQuantizeLinear": Operator(Behaviour.STEPS, undefined=Undefined.NAN),
    "QLinearConv": Operator(Behaviour.STEPS, slides=True),
    "QLinearMatMul": Operator(Behaviour.STEPS),
    "If Scan SequenceMap": _MAKING,
    "Loop": replace(_MAKING, uses={0: Use.COUNT}),
    "ZipMap": _LOOKUP,
    "OneHotEncoder": replace(_LOOKUP, keys=("cats_",)),
    "CategoryMapper": replace(_LOOKUP, keys=("cats_",), gives=("cats_", "default_")),
    "Imputer": replace(_LOOKUP, tests_for_nan=True, keys=("replaced_",)),
    "LabelEncoder": replace(
        _LOOKUP, tests_for_nan=True, keys=("keys_",), gives=("values_", "default_")
    ),
    "TreeEnsemble TreeEnsembleClassifier TreeEnsembleRegressor": Operator(
        data=(), tests_for_nan=True
    ),
    "GatherBlockQuantized": Operator(uses={1: Use.INDEX}),
    "Attention": Operator(uses={1: Use.DATA}, cache=4),
    "GroupQueryAttention": Operator(cache=3),
    "MultiHeadAttention": Operator(cache=6),
}
_OPERATORS = {name: record for names, record in _RECORDS.items() for name in names.split()}
_UNKNOWN = Operator()

# The specification gives operands of one use the same name in every operator.
_USES = {
    Use.INDEX: "indices position_ids batch_indices write_indices labels target position I",
    Use.LENGTH: "sequence_lens nonpad_kv_seqlen",
    Use.COUNT: "repeats tiles depth K size sizes scales shape dft_length frame_step frame_length "
    "image_shape block_shape output_shape num_mel_bins",
    Use.PADS: "pads",
    Use.AXES: "axes axis",
    Use.PARTS: "split",
    Use.RATIO: "ratio iou_threshold",
    Use.SCALE: "x_scale y_scale w_scale a_scale b_scale",
}
_USE_OF_NAME = {name: use for use, names in _USES.items() for name in names.split()}


def operator_of(node: NodeProto) -> Operator:
    return _OPERATORS.get(node.op_type, _UNKNOWN) if node.domain in _DOMAINS else _UNKNOWN


def use_of(node: NodeProto, position: int) -> Use:
    return operator_of(node).uses.get(position) or _use_in_schema(node.op_type, position)


@cache
def _use_in_schema(op: str, position: int) -> Use:
    formals = defs.get_schema(op).inputs if defs.has(op) else []
    name = formals[position].name if position < len(formals) else ""
    return _USE_OF_NAME.get(name, Use.DATA)


def is_data(node: NodeProto, position: int) -> bool:
    data = operator_of(node).data
    return data is None or position in data


def moves_values(node: NodeProto, position: int) -> bool:
    """Whether the node's result holds the same numbers as this operand."""
    is_cast = node.op_type in ("Cast", "CastLike")
    return (is_cast or operator_of(node).behaviour is Behaviour.MOVES) and is_data(node, position)


def is_elementwise(node: NodeProto) -> bool:
    return operator_of(node).image is Image.CORNERS or node.op_type in (
        "BatchNormalization",
        "Identity",
    )


def needs_shapes(node: NodeProto) -> bool:
    """Scan, contrib operators and those that functions define may not run on unknown ranks."""
    is_unknown = operator_of(node).behaviour is Behaviour.UNKNOWN
    return is_unknown or node.domain == "com.microsoft" or node.op_type == "Scan"


def sets_size(node: NodeProto, position: int) -> bool:
    """Whether the shape of the node's result depends on this operand's values."""
    is_slice = node.op_type in ("Compress", "Slice") and position > 0
    return (
        is_slice
        or operator_of(node).filters
        or use_of(node, position) in (Use.COUNT, Use.PADS, Use.SHAPE, Use.PARTS)
    )


def reads_values(node: NodeProto) -> bool:
    return not operator_of(node).measures


def is_random(node: NodeProto) -> bool:
    if node.op_type == "Dropout":  # Only with a training_mode input.
        return len(node.input) > 2 and bool(node.input[2])
    return operator_of(node).is_random
