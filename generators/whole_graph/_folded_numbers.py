"""Arithmetic, casts and reductions on which numpy's or Python's habits are not ONNX's."""

from onnx_conformance.cases import weights

from ._folding import folds, typed

SIGNED = {"a": [7, -7, 7, -7, 6], "b": [2, 2, -2, -2, -3]}
SIGNED_FLOATS = {"a": [7.5, -7.5, 7.5, -7.5], "b": [2.0, 2.0, -2.0, -2.0]}
HALVES = [0.5, 1.5, 2.5, -0.5, -1.5, -2.5, 2.75, -2.75]
TIES = [[3.0, 1.0, 3.0], [2.0, 5.0, 5.0], [3.0, 1.0, 1.0]]
CUBE = weights(2, 3, 2)
PAST_FLOAT64 = 2**53 + 1

ARITHMETIC = [
    folds("integer_div_truncates", "k = Div(a, b)", "int64", **SIGNED),
    folds("large_integer_div", "k = Div(a, b)", "int64", a=[3 * PAST_FLOAT64], b=[3]),
    folds("large_integer_add", "k = Add(a, b)", "int64", a=[PAST_FLOAT64], b=[2]),
    folds("mod_follows_the_divisor", "k = Mod(a, b)", "int64", **SIGNED),
    folds("integer_fmod_follows_the_dividend", "k = Mod<fmod=1>(a, b)", "int64", **SIGNED),
    folds("float_fmod", "k = Mod<fmod=1>(a, b)", **SIGNED_FLOATS),
    folds("integer_pow", "k = Pow(a, b)", "int64", a=[2, -3, 0], b=[10, 3, 0]),
    folds("integer_to_a_float_power", "k = Pow(a, b)", "int64", a=[4, 9], b=[0.5, 2.0]),
    folds("float_to_an_integer_power", "k = Pow(a, b)", a=[1.5, -2.0], b=[-2, 3]),
    folds("sub_keeps_its_order", "k = Sub(a, b)", a=weights(3, 1), b=weights(3)),
    folds("scalars_stay_scalars", "k = Div(a, b)", a=1.0, b=3.0),
    folds("double_keeps_its_digits", "k = Sqrt(a)", "double", a=typed("float64", 2, 1e-60)),
    folds("float16_stays_float16", "k = Add(a, a)", "float16", a=weights(3, dtype="float16")),
    folds("float_division_by_zero", "q = Div(a, b)  k = IsInf(q)", "bool", a=1.0, b=[0.0, 1.0]),
    folds("nan_is_unequal_to_itself", "r = Sqrt(a)  k = Equal(r, r)", "bool", a=[-1.0, 4.0]),
    folds("equal_is_exact", "k = Equal(a, b)", "bool", a=[1.0, 0.0], b=[1.0000001, 1e-9]),
    folds("round_halves_to_even", "k = Round(a)", a=HALVES),
    folds("floor_and_ceil", "f = Floor(a)  c = Ceil(a)  k = Mul(f, c)", a=HALVES),
    folds("max_of_three", "k = Max(a, b, c)", a=weights(3), b=weights(3, 1), c=0.5),
    folds("mean_broadcasts", "k = Mean(a, b, c)", a=weights(3), b=weights(3, 1), c=0.5),
    folds("where_broadcasts", "k = Where(c, a, b)", c=[[True], [False]], a=weights(2), b=0.5),
    folds("clip_without_min", 'k = Clip(a, "", b)', a=HALVES, b=1.0),
    folds("clip_with_crossed_bounds", "k = Clip(a, b, c)", a=HALVES, b=2.0, c=1.0),
    folds("clip_in_opset_10", "k = Clip<min=-1.0>(a)", a=HALVES, opset=10),
    folds("activation_defaults", "s = Selu(a)  h = HardSigmoid(s)  k = Add(s, h)", a=HALVES),
    folds("softplus_of_large_values", "k = Softplus(a)", a=[100.0, -100.0, 1.0]),
    folds("gelu_with_tanh", 'k = Gelu<approximate="tanh">(a)', a=HALVES, opset=20),
    folds(
        "prelu_slope_runs_along_the_last_axis", "k = PRelu(a, b)", a=weights(3, 3, 3), b=weights(3)
    ),
    folds(
        "bit_shift",
        's = BitShift<direction="RIGHT">(a, b)  k = Cast<to=7>(s)',
        "int64",
        a=typed("uint8", 200, 16),
        b=typed("uint8", 1, 3),
    ),
    folds(
        "gemm_with_every_attribute",
        "k = Gemm<alpha=2.0, beta=0.5, transA=1, transB=1>(a, b, c)",
        a=weights(3, 3),
        b=weights(3, 3),
        c=weights(3),
    ),
    folds("stacked_matmul", "k = MatMul(a, b)", a=weights(2, 2, 2), b=weights(2, 2, 2)),
    folds("einsum_with_implicit_output", 'k = Einsum<equation="ba">(a)', a=weights(3, 3)),
]

CASTS = [
    folds("cast_truncates", "k = Cast<to=7>(a)", "int64", a=HALVES),
    folds("cast_to_bool", "k = Cast<to=9>(a)", "bool", a=[0.0, -0.0, 0.25, -3.0]),
    folds("cast_wraps", "n = Cast<to=3>(a)  k = Cast<to=7>(n)", "int64", a=[200, -200, 5]),
    folds("cast_there_and_back", "n = Cast<to=6>(a)  k = Cast<to=1>(n)", a=HALVES),
    folds("cast_rounds_integers", "n = Cast<to=1>(a)  k = Cast<to=7>(n)", "int64", a=[2**24 + 1]),
    folds("cast_from_strings", "k = Cast<to=1>(a)", a=typed("object", "1.5", "-2e3")),
    folds("cast_like", "k = CastLike(a, b)", "int64", a=HALVES, b=0),
]

REDUCTIONS = [
    folds("softmax_in_opset_11", "k = Softmax<axis=1>(a)", a=CUBE, opset=11),
    folds("softmax_default_axis_in_opset_12", "k = Softmax(a)", a=CUBE, opset=12),
    folds("softmax_default_axis", "k = Softmax(a)", a=CUBE),
    folds("log_softmax_in_opset_11", "k = LogSoftmax<axis=1>(a)", a=CUBE, opset=11),
    folds("log_softmax_of_distant_values", "k = LogSoftmax(a)", a=[0.0, 200.0]),
    folds("hardmax_in_opset_11", "k = Hardmax<axis=1>(a)", a=CUBE, opset=11),
    folds("reduce_keeps_dims_by_default", "k = ReduceSum(a, b)", a=CUBE, b=[-2]),
    folds("reduce_axes_as_attribute", "k = ReduceMean<axes=[0], keepdims=0>(a)", a=CUBE, opset=13),
    folds("reduce_without_axes", "k = ReduceSum(a, b)", a=CUBE, b=[]),
    folds("reduce_as_a_no_op", "k = ReduceSum<noop_with_empty_axes=1>(a)", a=CUBE),
    folds("product_of_nothing", "k = ReduceProd<keepdims=0>(a)", "int64", a=[]),
    folds("int32_sum_stays_int32", "k = ReduceSum(a)", "int32", a=typed("int32", 1, 2, 4)),
    folds("log_sum_exp_of_large_values", "k = ReduceLogSumExp(a)", a=[100.0, 101.0]),
    folds("integer_mean_truncates", "k = ReduceMean(a)", "int32", a=typed("int32", -1, -2, -5)),
    folds("argmax_takes_the_first", "k = ArgMax(a)", "int64", a=TIES),
    folds("argmin_takes_the_last", "k = ArgMin<axis=1, select_last_index=1>(a)", "int64", a=TIES),
    folds("top_k_breaks_ties_by_index", "v, k = TopK(a, b)", "int64", a=TIES, b=[2]),
    folds("smallest_k", "k, i = TopK<axis=0, largest=0>(a, b)", a=TIES, b=[2]),
    folds("top_k_in_opset_9", "k, i = TopK<k=2>(a)", a=TIES, opset=9),
    folds("cumsum_exclusive_in_reverse", "k = CumSum<exclusive=1, reverse=1>(a, b)", a=CUBE, b=-2),
    folds("int32_cumsum", "k = CumSum(a, b)", "int32", a=typed("int32", 1, 2, 4), b=0),
    folds("unique_unsorted", "k = Unique<sorted=0>(a)", a=[2.0, 1.0, 2.0, 3.0, 0.5]),
    folds("l1_normalization", "k = LpNormalization<p=1>(a)", a=[[1.0, -3.0], [-2.0, 0.5]]),
    folds("determinant", "k = Det(a)", a=typed("float32", [[1, 2], [3, 5]], [[0, 2], [4, 1]])),
]
