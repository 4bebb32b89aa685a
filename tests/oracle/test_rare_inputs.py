"""Faults that need a rare input are found with none given, and their sound look-alikes pass."""

import numpy as np
import pytest
from onnx import helper, numpy_helper

from onnx_conformance import compare
from tests.oracle import samples
from tests.oracle.building import model, weights

VECTOR = "(float[6] x) => (float[6] y)"
ANY_LENGTH = "(float[N] x) => (float[?] y)"
SQUARE = "(float[N,2] x) => (float[?,?] y)"
POSITIONS = "n = Size(x) p = Range(zero, n, one)"
SCORES = "t = Transpose(x) s = MatMul(x, t)"
LOOP = """y = Loop(%s, true, x) <body = b (int64 i, bool c, float[2] v) => (bool d, float[2] w)
    { d = Identity(c) w = Add(v, x) }>"""
TABLE, WIDE, MATRIX = weights(3000), weights(20000), weights(300, 200)
CONSTANTS = {"zero": 0, "one": 1, "true": True, "nought": 0.0, "unit": 1.0, "last": [-1]}


def branch(condition, then, otherwise="Abs(x)", name="y"):
    return f"""{name} = If({condition}) <
        then_branch = t () => (float[6] {name}t) {{ {then.replace("@", f"{name}t")} }},
        else_branch = e () => (float[6] {name}e) {{ {name}e = {otherwise} }}>"""


def changed(table, place):
    other = table.astype(float)
    other[place] = 9
    return other


def nudged(table, row):
    return table - 0.01 * (np.arange(len(table)) == row)


# The signature, the original, a wrong rewrite, a right one, and the constants.
KINDS = {
    "guard_against_a_norm_of_zero": (
        VECTOR,
        "q = ReduceSumSquare(x) g = Add(q, tiny) r = Sqrt(g) y = Div(x, r)",
        "q = ReduceSumSquare(x) r = Sqrt(q) y = Div(x, r)",
        "q = ReduceSumSquare(x) g = Add(q, tiny) r = Sqrt(g) i = Reciprocal(r) y = Mul(x, i)",
        {"tiny": 1e-20},
    ),
    "definition_that_overflows": (
        VECTOR,
        "y = Softplus(x)",
        "e = Exp(x) a = Add(e, unit) y = Log(a)",
        "m = Abs(x) n = Neg(m) e = Exp(n) a = Add(e, unit) l = Log(a) r = Relu(x) y = Add(r, l)",
        {},
    ),
    **{
        f"row_of_a_large_table_in_{op}": (
            f"(int64[{shape}] x) => (float[2] y)",
            f"g = {op}(table, x) y = Add(g, unit)",
            f"y = {op}(wrong, x)",
            f"y = {op}(right, x)",
            {"table": TABLE, "wrong": changed(TABLE + 1, 2871), "right": TABLE + 1},
        )
        for op, shape in (("Gather", "2"), ("GatherND", "2,1"))
    },
    **{
        f"element_of_a_large_table_{name}": (
            f"(int64[{shape}] x) => (float[{result}] y)",
            f"g = {op}(table, x) y = Add(g, unit)",
            f"y = {op}(wrong, x)",
            f"y = {op}(right, x)",
            {"table": MATRIX, "wrong": changed(MATRIX + 1, (187, 143)), "right": MATRIX + 1},
        )
        for name, op, shape, result in (
            ("by_pairs", "GatherND", "2,2", "2"),
            ("by_one_pair", "GatherND", "2", ""),
            ("down_its_column", "GatherElements", "2,200", "2,200"),
            ("along_its_row", "GatherElements<axis=1>", "300,1", "300,1"),
        )
    },
    "subnormal_divisor_in_float16": (
        "(float16[6] x, float16[6] d) => (float16[6] y)",
        "y = Div(x, d)",
        "r = Reciprocal(d) y = Mul(x, r)",
        "n = Neg(x) m = Neg(d) y = Div(n, m)",
        {},
    ),
    **{
        f"element_of_a_large_constant_in_{name}": (
            f"(float[20000] x) => ({result} y)",
            original,
            rewrite.replace("@", "wrong"),
            rewrite.replace("@", "right"),
            {"two": 2.0, "whole": WIDE, "wrong": nudged(WIDE / 2, 2871), "right": WIDE / 2},
        )
        for name, result, original, rewrite in [
            ("a_threshold", "bool[20000]", "m = Mul(x, two) y = Less(m, whole)", "y = Less(x, @)"),
            (
                "a_bound",
                "float[20000]",
                "m = Mul(x, two) z = Max(m, whole) y = Div(z, two)",
                "y = Max(x, @)",
            ),
            (
                "a_maximum",
                "float[1]",
                "m = Mul(x, two) z = Add(m, whole) r = ReduceMax(z) y = Div(r, two)",
                "z = Add(x, @) y = ReduceMax(z)",
            ),
        ]
    },
    "element_that_a_second_index_picks": (
        "(int64 i, int64 j) => (float y)",
        "r = Gather(table, i) g = Gather(r, j) y = Add(g, nought)",
        "r = Gather(wrong, i) y = Gather(r, j)",
        "r = Gather(table, i) y = Gather(r, j)",
        {"table": WIDE.reshape(4, -1), "wrong": changed(WIDE, 2871).reshape(4, -1)},
    ),
    "element_that_a_maximum_picks": (
        "(float[3000] x) => (float[1] y)",
        "z = Sub(x, table) y = ReduceMax(z)",
        "z = Add(x, wrong) y = ReduceMax(z)",
        "z = Add(x, right) y = ReduceMax(z)",
        {"table": TABLE, "wrong": nudged(-TABLE, 2871), "right": -TABLE},
    ),
    "empty_sequence": (
        "(seq(float[2]) s, float[2] x) => (float[2] y)",
        "q = SequenceInsert(s, x) y = SequenceAt(q, zero)",
        "y = SequenceAt(s, zero)",
        "n = SequenceLength(s) q = SequenceInsert(s, x, n) y = SequenceAt(q, zero)",
        {},
    ),
    "row_behind_a_cast_and_a_reshape": (
        "(int32[1,2] x) => (float[2] y)",
        "r = Reshape(x, last) c = Cast<to=7>(r) g = Gather(table, c) y = Add(g, unit)",
        "g = Gather(wrong, x) y = Reshape(g, last)",
        "g = Gather(right, x) y = Reshape(g, last)",
        {"table": TABLE, "wrong": changed(TABLE + 1, 2871), "right": TABLE + 1},
    ),
    "gate_that_opens_far_out": (
        VECTOR,
        "m = Mul(x, slope) d = Sub(m, level) s = Sigmoid(d) y = Add(x, s)",
        "y = Identity(x)",
        "m = Mul(x, slope) d = Sub(m, level) s = Sigmoid(d) y = Add(s, x)",
        {"slope": 0.01, "level": 50.0},
    ),
    "long_chunks": (
        ANY_LENGTH,
        "s = SplitToSequence(x, chunk) y = SequenceAt(s, zero)",
        "y = Identity(x)",
        "y = Slice(x, start, end)",
        {"chunk": 700, "start": [0], "end": [700]},
    ),
    "length_past_float16": (
        "(float16[N] x) => (float16[1] y)",
        "y = ReduceMean(x)",
        "s = ReduceSum(x) n = Size(x) f = Cast<to=10>(n) y = Div(s, f)",
        "w = Cast<to=1>(x) m = ReduceMean(w) y = Cast<to=10>(m)",
        {},
    ),
    "relu_before_a_maximum": (
        "(float[40] x) => (float[1] y)",
        "r = Relu(x) y = ReduceMax(r)",
        "y = ReduceMax(x)",
        "m = ReduceMax(x) y = Relu(m)",
        {},
    ),
    "sum_made_before_widening": (
        "(int16[6] x) => (int32[6] y)",
        "w = Cast<to=6>(x) y = Add(w, wide)",
        "s = Add(x, narrow) y = Cast<to=6>(s)",
        "w = Cast<to=6>(x) y = Add(wide, w)",
        {"wide": np.int32(1), "narrow": np.int16(1)},
    ),
    "threshold_behind_arithmetic": (
        VECTOR,
        "a = Mul(x, k) b = Add(a, unit) c = Greater(b, high) y = Where(c, nought, x)",
        "a = Mul(x, k) b = Add(a, unit) c = Greater(b, higher) y = Where(c, nought, x)",
        "c = Greater(x, folded) y = Where(c, nought, x)",
        {"k": 0.001, "high": 501.0, "higher": 511.0, "folded": 5e5},
    ),
    "threshold_behind_a_product": (
        "(float[2,6] x) => (float[2,3] y)",
        "p = MatMul(x, w) y = Min(p, top)",
        "y = MatMul(x, w)",
        "p = MatMul(x, w) y = Clip(p, , top)",
        {"w": weights(6, 3), "top": 3e7},
    ),
    "threshold_on_a_spread": (
        VECTOR,
        "a = ReduceMax(x) b = ReduceMin(x) d = Sub(a, b) c = Less(d, k) y = Where(c, x, unit)",
        "y = Identity(x)",
        "a = ReduceMax(x) b = ReduceMin(x) d = Sub(a, b) c = Greater(k, d) y = Where(c, x, unit)",
        {"k": 1e7},
    ),
    "far_kink": (
        VECTOR,
        "a = Add(x, k) y = Relu(a)",
        "y = Add(x, k)",
        "a = Add(x, k) y = Max(a, nought)",
        {"k": 1e6},
    ),
    "guard_against_zero": (
        VECTOR,
        "n = ReduceL2(x) m = Max(n, k) y = Div(x, m)",
        "n = ReduceL2(x) y = Div(x, n)",
        "n = ReduceL2(x) m = Clip(n, k) y = Div(x, m)",
        {"k": 1e-9},
    ),
    "tie_behind_integer_arithmetic": (
        "(int64[2] x) => (bool[2] y)",
        "a = Mul(x, k) y = Less(a, top)",
        "a = Mul(x, k) y = LessOrEqual(a, top)",
        "a = Mul(x, k) y = Greater(top, a)",
        {"k": 7, "top": 7 * 1234},
    ),
    "two_conditions_at_once": (
        "(int64 a, int64 b, float[6] x) => (float[6] y)",
        "p = Equal(a, j) q = Equal(b, k) c = And(p, q) y = Where(c, unit, x)",
        "y = Identity(x)",
        "p = Equal(a, j) q = Equal(b, k) c = And(q, p) n = Not(c) y = Where(n, x, unit)",
        {"j": 77, "k": 4321},
    ),
    "nested_branches": (
        "(int64 a, float b, float[6] x) => (float[6] y)",
        *(
            "c = Equal(a, j) "
            + branch("c", "e = Sqrt(b) d = Greater(e, k) " + branch("d", inner, name="yt"))
            for inner in ("@ = Neg(x)", "@ = Identity(x)", "@ = Sub(nought, x)")
        ),
        {"j": 48000, "k": 3000.0},
    ),
    "branch_on_a_long_input": (
        "(float[N] u, float[6] x) => (float[6] y)",
        *(
            "n = Size(u) h = Div(n, two) c = Equal(h, k) " + branch("c", inner)
            for inner in ("@ = Neg(x)", "@ = Identity(x)", "@ = Sub(nought, x)")
        ),
        {"two": 2, "k": 700},
    ),
    "one_row_behind_an_offset": (
        "(int64[2] i) => (float[2] y)",
        "j = Sub(i, k) y = Gather(table, j)",
        "j = Sub(i, k) y = Gather(other, j)",
        "j = Add(i, minus) y = Gather(table, j)",
        {"k": 5, "minus": -5, "table": TABLE, "other": changed(TABLE, 2345)},
    ),
    "one_row_of_a_position_table": (
        ANY_LENGTH,
        "n = Shape(x) t = Slice(table, start, n) y = Add(x, t)",
        "n = Shape(x) t = Slice(other, start, n) y = Add(x, t)",
        f"{POSITIONS} t = Gather(table, p) y = Add(x, t)",
        {"start": [0], "table": TABLE, "other": changed(TABLE, 1500)},
    ),
    "table_cut_short": (
        ANY_LENGTH,
        f"{POSITIONS} t = Gather(table, p) y = Add(x, t)",
        f"{POSITIONS} t = Gather(short, p) y = Add(x, t)",
        f"{POSITIONS} t = Gather(half, p) u = Add(t, t) y = Add(x, u)",
        {"table": TABLE, "short": TABLE[:512], "half": TABLE / 2},
    ),
    "positions_wrap": (
        ANY_LENGTH,
        f"{POSITIONS} y = Cast<to = 1>(p)",
        f"{POSITIONS} q = Mod(p, k) y = Cast<to = 1>(q)",
        f"{POSITIONS} q = Max(p, zero) y = Cast<to = 1>(q)",
        {"k": 2048},
    ),
    "positions_in_a_narrow_type": (
        ANY_LENGTH,
        f"{POSITIONS} y = Cast<to = 1>(p)",
        f"{POSITIONS} q = Cast<to = 2>(p) y = Cast<to = 1>(q)",
        f"{POSITIONS} q = Cast<to = 6>(p) y = Cast<to = 1>(q)",
        {},
    ),
    "window_by_a_diagonal": (
        SQUARE,
        f"{SCORES} y = Trilu<upper = 0>(s)",
        f"{SCORES} l = Trilu<upper = 0>(s) y = Trilu(l, k)",
        f"{SCORES} u = Trilu(s, one) y = Sub(s, u)",
        {"k": -200},
    ),
    "cache_keeps_only_its_end": (
        "(float[P] past, float[S] x) => (float[?] y)",
        "y = Concat<axis = 0>(past, x)",
        "c = Concat<axis = 0>(past, x) y = Slice(c, start, end)",
        "c = Concat<axis = 0>(past, x) y = Slice(c, first, end)",
        {"start": [-1024], "first": [0], "end": [2**63 - 1]},
    ),
    "empty_past": (
        "(float[P] past, float[S] x) => (float[?] y)",
        "c = Concat<axis = 0>(past, x) n = Shape(past) y = Slice(c, n, end)",
        "c = Concat<axis = 0>(past, x) n = Shape(past) m = Neg(n) s = Shape(x) "
        "r = Concat<axis = 0>(x, past) y = Slice(r, first, m)",
        "y = Identity(x)",
        {"first": [0], "end": [2**63 - 1]},
    ),
    "offset_of_a_past_that_is_read": (
        "(float[P] u, float[S] x) => (float[?] y)",
        "t = ReduceSum(u) a = Add(x, t) n = Size(u) f = Cast<to = 1>(n) y = Add(a, f)",
        "t = ReduceSum(u) a = Add(x, t) n = Size(u) m = Max(n, one) f = Cast<to = 1>(m) "
        "y = Add(a, f)",
        "t = ReduceSum(u) a = Add(x, t) n = Size(u) m = Max(n, zero) f = Cast<to = 1>(m) "
        "y = Add(a, f)",
        {},
    ),
    "far_end_of_a_slice": (
        "(float[N] x, int64[1] e) => (float[?] y)",
        "y = Slice(x, first, e)",
        "m = Min(e, k) y = Slice(x, first, m)",
        "n = Shape(x) m = Min(e, n) y = Slice(x, first, m)",
        {"first": [0], "k": [500]},
    ),
    "narrowed_too_early": (
        "(float[6] x) => (float16[6] y)",
        "s = Mul(x, x) r = Sqrt(s) q = Sqrt(r) y = Cast<to = 10>(q)",
        "r = Abs(x) h = Cast<to = 10>(r) w = Cast<to = 1>(h) q = Sqrt(w) y = Cast<to = 10>(q)",
        "r = Abs(x) q = Sqrt(r) y = Cast<to = 10>(q)",
        {},
    ),
    "long_loop": (
        "(int64 n, float[2] x) => (float[2] y)",
        LOOP % "n",
        "m = Min(n, k) " + LOOP % "m",
        "m = Max(n, zero) " + LOOP % "m",
        {"k": 50},
    ),
    "long_length": (
        "(float[N] x, int64 l) => (float[?] y)",
        f"{POSITIONS} c = Less(p, l) y = Where(c, x, nought)",
        f"{POSITIONS} m = Min(l, k) c = Less(p, m) y = Where(c, x, nought)",
        f"{POSITIONS} m = Min(l, n) c = Less(p, m) y = Where(c, x, nought)",
        {"k": 300},
    ),
    "far_index_on_a_dynamic_axis": (
        "(float[N] x, int64[2] i) => (float[2] y)",
        "y = Gather(x, i)",
        "j = Min(i, k) y = Gather(x, j)",
        "n = Size(x) c = Less(i, zero) a = Add(i, n) j = Where(c, a, i) y = Gather(x, j)",
        {"k": 255},
    ),
    "mask_taken_for_a_length": (
        "(float[B,8] x, int64[B,8] mask) => (float[B,8] y)",
        "c = Cast<to = 9>(mask) s = Where(c, x, low) y = Softmax(s)",
        "n = ReduceSum(mask, last) c = Less(places, n) s = Where(c, x, low) y = Softmax(s)",
        "c = Equal(mask, zero) s = Where(c, low, x) y = Softmax(s)",
        {"low": -1e9, "places": np.arange(8)},
    ),
    "negative_pads": (
        "(float[6] x, int64[2] p) => (float[?] y)",
        "y = Pad(x, p)",
        "q = Abs(p) y = Pad(x, q)",
        "y = Pad(x, p, nought)",
        {},
    ),
    "negative_axis": (
        "(float[2,3,4] x, int64[1] a) => (float[?,?,?] y)",
        "y = ReduceSum(x, a)",
        "b = Mod(a, two) y = ReduceSum(x, b)",
        "b = Mod(a, three) y = ReduceSum(x, b)",
        {"two": 2, "three": 3},
    ),
    "sentinel": (
        VECTOR,
        "c = Equal(x, k) y = Where(c, nought, x)",
        "y = Identity(x)",
        "c = Equal(k, x) n = Not(c) y = Where(n, x, nought)",
        {"k": -1e30},
    ),
    "nan_behind_a_scale": (
        VECTOR,
        "s = Mul(x, k) c = IsNaN(s) y = Where(c, nought, s)",
        "y = Mul(x, k)",
        "c = Equal(x, x) s = Mul(x, k) y = Where(c, s, nought)",
        {"k": 3.0},
    ),
    "infinity": (
        VECTOR,
        "c = IsInf(x) y = Where(c, nought, x)",
        "c = IsInf<detect_negative = 0>(x) y = Where(c, nought, x)",
        "a = Abs(x) c = IsInf(a) y = Where(c, nought, x)",
        {},
    ),
    "upper_half_of_an_unsigned_type": (
        "(uint32[4] x) => (double[4] y)",
        "y = Cast<to = 11>(x)",
        "s = Cast<to = 6>(x) y = Cast<to = 11>(s)",
        "s = Cast<to = 7>(x) y = Cast<to = 11>(s)",
        {},
    ),
    "integers_past_a_double": (
        "(int64[4] x) => (int64[4] y)",
        "y = Identity(x)",
        "d = Cast<to = 11>(x) y = Cast<to = 7>(d)",
        "u = Cast<to = 13>(x) y = Cast<to = 7>(u)",
        {},
    ),
    "one_boolean_for_another": (
        "(bool a, bool b, bool c, bool d) => (bool y)",
        "p = And(a, b) q = And(p, c) y = And(q, d)",
        "p = And(a, b) y = And(p, c)",
        "p = And(a, b) q = And(c, d) y = And(p, q)",
        {},
    ),
    "nearly_all_booleans": (
        "(bool[40] v) => (bool y)",
        "c = Cast<to = 7>(v) n = ReduceSum<keepdims = 0>(c) y = GreaterOrEqual(n, k)",
        "c = Cast<to = 7>(v) n = ReduceSum<keepdims = 0>(c) y = Greater(n, k)",
        "c = Cast<to = 7>(v) n = ReduceSum<keepdims = 0>(c) y = Greater(n, fewer)",
        {"k": 37, "fewer": 36},
    ),
}


def built(name, which):
    head, *bodies, constants = KINDS[name]
    return model(f"{head} {{ {bodies[which]} }}", **CONSTANTS, **constants)


@pytest.mark.parametrize("name", KINDS)
def test_the_wrong_rewrite_is_a_fault(name):
    verdict = compare(built(name, 0), built(name, 1))
    assert verdict.is_fault and verdict.inputs is not None, verdict.message


@pytest.mark.parametrize("name", KINDS)
def test_the_right_rewrite_is_equal(name):
    verdict = compare(built(name, 0), built(name, 2))
    assert verdict == "equal", verdict.message


@pytest.mark.parametrize("name", samples.DIFFERING + samples.CONTROLS)
def test_a_sample_needs_no_witness(name):
    verdict = compare(*samples.models(name))
    assert verdict.is_fault if name in samples.DIFFERING else verdict == "equal", verdict.message


def classical(head, body, **attributes):
    """The last node takes the attributes, which are too long for text."""
    proto = model(f"{head} {{ {body} }}")
    proto.opset_import.append(helper.make_opsetid("ai.onnx.ml", 3))
    proto.graph.node[-1].attribute.extend(
        map(helper.make_attribute, *zip(*attributes.items(), strict=True))
    )
    return proto


def encoder(keys, codes):
    head, body = "(string[1] x) => (int64[1] y)", "y = ai.onnx.ml.LabelEncoder(x)"
    return classical(head, body, keys_strings=keys, values_int64s=codes)


def test_one_key_among_many_is_found():
    keys, codes = [f"town {n}" for n in range(2000)], list(range(2000))
    verdict = compare(encoder(keys, codes), encoder(keys, [*codes[:1777], 0, *codes[1778:]]))
    assert verdict == "values" and verdict.inputs["x"].tolist() == ["town 1777"]
    assert compare(encoder(keys, codes), encoder(keys[::-1], codes[::-1])) == "equal"


def deep_tree(batch, last_level=7000.0, last_weight=1.0, missing=0):
    """Eight features must each lie above a level of its own."""
    depth = 8
    return classical(
        f"(float[{batch},8] x) => (float[?,1] y)",
        "s = ai.onnx.ml.Scaler<offset = [50.0], scale = [0.1]>(x) "
        "y = ai.onnx.ml.TreeEnsembleRegressor<n_targets = 1>(s)",
        nodes_treeids=[0] * (2 * depth + 1),
        nodes_nodeids=range(2 * depth + 1),
        nodes_featureids=[*range(depth), *[0] * (depth + 1)],
        nodes_modes=["BRANCH_LEQ"] * depth + ["LEAF"] * (depth + 1),
        nodes_values=[*(1000.0 * n for n in range(depth - 1)), last_level, *[0.0] * (depth + 1)],
        nodes_truenodeids=[*range(depth + 1, 2 * depth + 1), *[0] * (depth + 1)],
        nodes_falsenodeids=[*range(1, depth + 1), *[0] * (depth + 1)],
        nodes_missing_value_tracks_true=[0] * (depth - 1) + [missing] + [0] * (depth + 1),
        target_treeids=[0] * (depth + 1),
        target_nodeids=range(depth, 2 * depth + 1),
        target_ids=[0] * (depth + 1),
        target_weights=[last_weight, *map(float, range(2, depth + 2))],
    )


@pytest.mark.parametrize("batch", ["N", 1])
@pytest.mark.parametrize("change", [{"last_level": 7050.0}, {"last_weight": 1.5}, {"missing": 1}])
def test_a_change_deep_in_a_tree_is_found(batch, change):
    assert compare(deep_tree(batch, **change), deep_tree(batch)) == "values"


def tabled_tree(members):
    """Feature 0 is above 900, and then feature 1 is one of a set."""
    sets = numpy_helper.from_array(np.float32([*members, np.nan]))
    tree = classical(
        "(float[N,2] x) => (float[N,1] y)",
        "y = ai.onnx.ml.TreeEnsemble<n_targets = 1, tree_roots = [0], nodes_featureids = [0, 1], "
        "nodes_modes = uint8[2] {3, 6}, nodes_splits = float[2] {900, 0}, "
        "nodes_truenodeids = [1, 0], nodes_trueleafs = [0, 1], "
        "nodes_falsenodeids = [1, 2], nodes_falseleafs = [1, 1], "
        "leaf_targetids = [0, 0, 0], leaf_weights = float[3] {1, 2, 3}>(x)",
        membership_values=sets,
    )
    tree.opset_import[-1].version = 5
    return tree


def test_a_member_dropped_from_the_middle_of_a_set_is_found():
    assert compare(tabled_tree([17, 41, 58, 93]), tabled_tree([17, 58, 93])) == "values"
    assert compare(tabled_tree([17, 41, 58]), tabled_tree([58, 17, 41])) == "equal"


def test_nan_is_kept_from_a_model_that_does_not_test_for_it():
    before = model(f"{VECTOR} {{ y = Relu(x) }}")
    guarded = model(f"{VECTOR} {{ c = IsNaN(x) r = Relu(x) y = Where(c, k, r) }}", k=0.0)
    assert compare(before, guarded) == "equal"


def test_integers_that_are_added_stay_clear_of_overflow():
    head = "(int32[9] x) => (bool[9] y)"
    before = model(f"{head} {{ a = Add(x, k) y = Greater(a, x) }}", k=np.int32(5))
    assert compare(before, model(f"{head} {{ y = Equal(x, x) }}")) == "equal"


@pytest.mark.parametrize("kept", ["most, , least", ", overlap, least"])
def test_a_computed_setting_that_was_dropped_never_passes(kept):
    text = """(float[1,2,4] b, float[1,1,2] s, int64[1] most, float[1] o, float[1] least)
        => (int64[?,3] y) { n = Neg(o)  overlap = Neg(n)  y = NonMaxSuppression(b, s, %s) }"""
    assert not compare(model(text % "most, overlap, least"), model(text % kept))
