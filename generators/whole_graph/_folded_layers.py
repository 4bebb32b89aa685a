"""Whole layers on constants. Evaluators seldom meet these, and so leave attributes out."""

import numpy as np

from onnx_conformance.cases import variances, weights

from ._folding import folds, typed

IMAGE, CHANNELS, CUBE = weights(1, 1, 4, 5), weights(2, 4, 2, 2), weights(2, 2, 2)
STATISTICS = {"a": CHANNELS, "s": weights(4), "b": weights(4), "m": weights(4), "v": variances(4)}
STEPS = weights(3, 2, 2)
LSTM = {"a": STEPS, "w": weights(1, 8, 2), "r": weights(1, 8, 2)}
GRU = {"a": STEPS, "w": weights(1, 6, 2), "r": weights(1, 6, 2), "b": weights(1, 12)}


def linear_resize(mode: str) -> str:
    return f'k = Resize<mode="linear", coordinate_transformation_mode="{mode}">(a, "", "", b)'


LAYERS = [
    folds("resize_to_nearest", 'k = Resize(a, "", b)', a=IMAGE, b=[1.0, 1.0, 1.5, 0.5]),
    folds(
        "resize_with_aligned_corners",
        linear_resize("align_corners"),
        a=IMAGE,
        b=[1, 1, 3, 7],
    ),
    folds("resize_cubic", 'k = Resize<mode="cubic">(a, "", b)', a=IMAGE, b=[1.0, 1.0, 2.0, 1.0]),
    folds(
        "resize_to_one_pixel",
        linear_resize("pytorch_half_pixel"),
        a=IMAGE,
        b=[1, 1, 1, 1],
    ),
    folds("resize_in_opset_10", "k = Resize(a, b)", a=IMAGE, b=[1.0, 1.0, 2.0, 1.0], opset=10),
    folds("upsample_in_opset_9", "k = Upsample(a, b)", a=IMAGE, b=[1.0, 1.0, 2.0, 1.0], opset=9),
    folds(
        "max_pool_with_uneven_pads", "k = MaxPool<kernel_shape=[2,2], pads=[1,0,0,1]>(a)", a=IMAGE
    ),
    folds(
        "max_pool_with_pads_on_one_axis",
        "k = MaxPool<kernel_shape=[2,2], pads=[1,0,1,0]>(a)",
        a=IMAGE,
    ),
    folds(
        "max_pool_pads_the_start",
        'k = MaxPool<kernel_shape=[2,2], strides=[2,2], auto_pad="SAME_LOWER">(a)',
        a=IMAGE,
    ),
    folds(
        "max_pool_indices_count_channels",
        "v, k = MaxPool<kernel_shape=[2,1]>(a)",
        "int64",
        a=CHANNELS,
    ),
    folds(
        "average_pool_leaves_pads_out",
        "k = AveragePool<kernel_shape=[2,2], pads=[1,1,0,0]>(a)",
        a=IMAGE,
    ),
    folds(
        "average_pool_rounds_up",
        "k = AveragePool<kernel_shape=[2,2], strides=[2,2], ceil_mode=1>(a)",
        a=IMAGE,
    ),
    folds("lp_pool_with_pads", "k = LpPool<kernel_shape=[2,2], pads=[1,1,0,0]>(a)", a=IMAGE),
    folds("global_max_pool_of_rank_3", "k = GlobalMaxPool(a)", a=CUBE),
    folds(
        "conv_pads_the_end",
        'k = Conv<auto_pad="SAME_UPPER", strides=[2,2]>(a, b)',
        a=IMAGE,
        b=weights(2, 1, 3, 2),
    ),
    folds(
        "grouped_conv_transpose",
        "k = ConvTranspose<group=2>(a, b, c)",
        a=CHANNELS,
        b=weights(4, 1, 2, 2),
        c=weights(2),
    ),
    folds("batchnorm", "k = BatchNormalization<epsilon=0.01>(a, s, b, m, v)", **STATISTICS),
    folds("batchnorm_in_opset_11", "k = BatchNormalization(a, s, b, m, v)", **STATISTICS, opset=11),
    folds(
        "layernorm_over_two_axes", "k = LayerNormalization<axis=1>(a, b)", a=CUBE, b=weights(2, 2)
    ),
    folds("local_response_normalization", "k = LRN<size=3, alpha=0.5>(a)", a=CHANNELS),
    folds("dropout_in_inference", "k = Dropout(a, b)", a=CUBE, b=0.5),
    folds(
        "matmul_of_bytes",
        "k = MatMulInteger(a, a, b)",
        "int32",
        a=typed("uint8", [200, 3], [7, 90]),
        b=np.uint8(100),
    ),
    folds(
        "average_pool_counts_pads",
        "k = AveragePool<kernel_shape=[2,2], pads=[1,1,0,0], count_include_pad=1>(a)",
        a=IMAGE,
    ),
    folds(
        "max_unpool",
        """v, i = MaxPool<kernel_shape=[2], strides=[2]>(a)
        k = MaxUnpool<kernel_shape=[2], strides=[2]>(v, i)""",
        a=weights(1, 2, 4),
    ),
    folds(
        "instance_normalization",
        "k = InstanceNormalization<epsilon=0.5>(a, s, b)",
        a=CUBE,
        s=weights(2),
        b=weights(2),
    ),
    folds(
        "grid_sample_in_opset_16", "k = GridSample(a, b)", a=IMAGE, b=weights(1, 2, 2, 2), opset=16
    ),
    folds("lstm_in_reverse", 'k = LSTM<hidden_size=2, direction="reverse">(a, w, r)', **LSTM),
    folds("lstm_clips_its_gates", "k = LSTM<hidden_size=2, clip=0.5>(a, w, r)", **LSTM),
    folds(
        "lstm_stops_at_each_length",
        'o, k = LSTM<hidden_size=2>(a, w, r, "", n)',
        **LSTM,
        n=typed("int32", 3, 1),
    ),
    folds(
        "gru_with_other_activations",
        'k = GRU<hidden_size=2, activations=["Sigmoid", "Relu"]>(a, w, r, b)',
        **GRU,
    ),
    folds("gru_resets_last", "k = GRU<hidden_size=2, linear_before_reset=1>(a, w, r, b)", **GRU),
]
