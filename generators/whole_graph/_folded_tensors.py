"""Operators that move, make or filter tensors, each with the argument that is easily missed."""

from onnx import TensorProto

from onnx_conformance.cases import weights

from ._folding import folds

ROW, SQUARE, CUBE = weights(5), weights(3, 3), weights(2, 2, 2)
INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1


LAYOUTS = [
    folds("reshape_copies_a_zero", "k = Reshape(a, b)", a=CUBE, b=[0, -1]),
    folds("reshape_allows_zero", "k = Reshape<allowzero=1>(a, b)", a=weights(0, 2), b=[3, 0]),
    folds("transpose_reverses_by_default", "k = Transpose(a)", a=CUBE),
    folds("transpose_by_a_cycle", "k = Transpose<perm=[1,2,0]>(a)", a=CUBE),
    folds("flatten_at_axis_0", "k = Flatten<axis=0>(a)", a=CUBE),
    folds("flatten_at_a_negative_axis", "k = Flatten<axis=-1>(a)", a=CUBE),
    folds("squeeze_without_axes", "k = Squeeze(a)", a=weights(1, 3, 1)),
    folds("squeeze_one_of_two", "k = Squeeze<axes=[-1]>(a)", a=weights(1, 3, 1), opset=11),
    folds("squeeze_from_both_ends", "k = Squeeze<axes=[0,-1]>(a)", a=weights(1, 3, 1, 1), opset=11),
    folds("unsqueeze_unsorted_axes", "k = Unsqueeze(a, b)", a=SQUARE, b=[2, -4]),
    folds("unsqueeze_unsorted_in_opset_11", "k = Unsqueeze<axes=[2,0]>(a)", a=SQUARE, opset=11),
    folds("concat_on_a_negative_axis", "k = Concat<axis=-1>(a, b)", a=SQUARE, b=SQUARE),
    folds("concat_with_an_empty_tensor", "k = Concat<axis=0>(a, b)", "int64", a=[], b=[3]),
    folds("expand_keeps_larger_sizes", "k = Expand(a, b)", a=weights(3, 1), b=[2, 1, 2]),
    folds("tile_repeats_whole_rows", "k = Tile(a, b)", a=SQUARE, b=[1, 2]),
    folds("split_unevenly", "p, q, k = Split<num_outputs=3>(a)", a=ROW),
    folds("split_feeds_two_readers", "p, q = Split<axis=1>(a)  k = Sub(p, q)", a=CUBE, opset=13),
    folds("pad_at_begins_then_ends", "k = Pad(a, b, c)", a=SQUARE, b=[1, 2, 0, 0], c=1.5),
    folds("pad_by_reflection", 'k = Pad<mode="reflect">(a, b)', a=ROW, b=[2, 1]),
    folds("pad_crops", "k = Pad(a, b)", a=ROW, b=[-1, 2]),
    folds("pad_some_axes", 'k = Pad(a, b, "", c)', a=SQUARE, b=[1, 0], c=[-1]),
    folds("pad_in_opset_10", "k = Pad<pads=[1,0], value=2.0>(a)", a=ROW, opset=10),
    folds(
        "depth_to_space_by_columns",
        'k = DepthToSpace<blocksize=2, mode="CRD">(a)',
        a=weights(1, 8, 1, 2),
    ),
    folds("space_to_depth", "k = SpaceToDepth<blocksize=2>(a)", a=weights(1, 2, 2, 4)),
    folds("lower_triangle", "k = Trilu<upper=0>(a, b)", a=SQUARE, b=-1),
    folds("reverse_sequence", "k = ReverseSequence(a, b)", a=SQUARE, b=[3, 1, 2]),
]

INDEXING = [
    folds("gather_a_scalar", "k = Gather<axis=1>(a, b)", a=SQUARE, b=-1),
    folds("gather_a_matrix", "k = Gather<axis=-1>(a, b)", a=SQUARE, b=[[0, -1], [1, 1]]),
    folds("gather_fewer_elements", "k = GatherElements<axis=1>(a, b)", a=SQUARE, b=[[2, -3]]),
    folds("gather_nd_by_batch", "k = GatherND<batch_dims=1>(a, b)", a=CUBE, b=[[1], [0]]),
    folds(
        "slice_backwards", "k = Slice(a, b, c, d, e)", a=ROW, b=[-1], c=[INT64_MIN], d=[0], e=[-2]
    ),
    folds("slice_without_axes", 'k = Slice(a, b, c, "", d)', a=SQUARE, b=[0], c=[INT64_MAX], d=[2]),
    folds("slice_in_opset_9", "k = Slice<starts=[1], ends=[9], axes=[1]>(a)", a=SQUARE, opset=9),
    folds(
        "slice_backwards_from_before_the_start",
        "k = Slice(a, b, c, d, e)",
        a=ROW,
        b=[-9],
        c=[-9],
        d=[0],
        e=[-1],
    ),
    folds(
        "scatter_adds_repeats",
        'k = ScatterND<reduction="add">(a, b, c)',
        a=ROW,
        b=[[1], [1]],
        c=weights(2),
    ),
    folds(
        "scatter_elements_by_max",
        'k = ScatterElements<axis=1, reduction="max">(a, b, c)',
        a=SQUARE,
        b=[[-1, 2]],
        c=[[9.0, 5.0]],
    ),
    folds(
        "scatter_leaves_its_operand_alone",
        "s = ScatterND(a, b, c)  k = Add(s, a)",
        a=ROW,
        b=[[1]],
        c=[9.0],
    ),
    folds("compress_flattens", "k = Compress(a, b)", a=SQUARE, b=[False, True, False, True]),
    folds("non_zero", "k = NonZero(a)", "int64", a=[[0.0, 1.0], [2.0, 3.0]]),
    folds(
        "shape_from_start_to_end", "k = Shape<start=1, end=-1>(a)", "int64", a=weights(1, 2, 3, 4)
    ),
    folds("shape_up_to_zero", "k = Shape<end=0>(a)", "int64", a=SQUARE),
    folds("shape_from_before_the_start", "k = Shape<start=-4>(a)", "int64", a=weights(1, 2, 3)),
    folds("size", "k = Size(a)", "int64", a=CUBE),
]

GENERATORS = [
    folds("constant_of_shape_is_float_zero", "z = ConstantOfShape(a)  k = Cos(z)", a=[2, 1]),
    folds(
        "constant_of_an_empty_shape", "k = ConstantOfShape<value=int32[1] {7}>(a)", "int32", a=[]
    ),
    folds("range_downwards", "k = Range(a, b, c)", "int64", a=10, b=3, c=-3),
    folds("range_of_floats", "k = Range(a, b, c)", a=1.0, b=2.125, c=0.25),
    folds(
        "one_hot_with_negative_indices",
        "k = OneHot<axis=0>(a, b, c)",
        a=[0, -1, 5],
        b=3,
        c=[0.5, 2.0],
    ),
    folds(
        "eye_above_the_diagonal",
        f"k = EyeLike<k=1, dtype={TensorProto.INT64}>(a)",
        "int64",
        a=SQUARE,
    ),
    folds("hann_window", "k = HannWindow<periodic=0>(a)", a=6),
]
