import numpy as np
import onnx.printer
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnx_conformance.errors import UsageError
from onnx_conformance.goldens import Seeded, difference, parse, render
from tests.goldens.models import holding, nudged, parsed, weights

SHAPES = [(4, 4), (300, 300)]


def swap_two(array):
    array.flat[[1, 2]] = array.flat[[2, 1]]
    return array


def with_value(value):
    def edit(array):
        array.flat[5] = value
        return array

    return edit


FAULTS = {
    "scaled": lambda array: array * np.float32(1.001),
    "transposed": lambda array: array.T,
    "rows_reversed": lambda array: array[::-1],
    "two_swapped": swap_two,
    "one_wrong": with_value(0.125),
    "one_nan": with_value(np.nan),
    "through_float16": lambda array: array.astype(np.float16).astype(np.float32),
    "retyped": lambda array: array.astype(np.float64),
    "reshaped": np.ravel,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_last_digits_do_not_count(shape, dtype):
    weight = weights(*shape, dtype=dtype)
    assert difference(render(holding(weight)), holding(nudged(weight))) is None


def test_a_value_that_cancels_may_miss_zero():
    stored = render(holding(np.float32([1.5, 0, -2])))
    assert difference(stored, holding(np.float32([1.5, 1e-7, -2]))) is None


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_weight_counts(shape, fault):
    assert difference(render(holding(weights(*shape))), holding(FAULTS[fault](weights(*shape))))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("mask", [-np.inf, np.nan, np.finfo(np.float32).min])
def test_a_mask_does_not_drown_the_weights_beside_it(shape, mask):
    stored = render(holding(with_value(mask)(weights(*shape))))
    assert difference(stored, holding(with_value(mask)(nudged(weights(*shape))))) is None
    assert difference(stored, holding(with_value(mask)(swap_two(weights(*shape)))))


@pytest.mark.parametrize("size", [3, 3000])
def test_integers_compare_exactly(size):
    values = np.arange(size) + 2**60
    assert difference(render(holding(values)), holding(values + (values == values[-1])))


def test_float_attributes_have_last_digits_too():
    def leaky(alpha):
        return parsed(f"g (float[1] x) => (float[1] y) {{ y = LeakyRelu<alpha={alpha}>(x) }}")

    assert difference(render(leaky("0.00001")), leaky("0.000010000001")) is None
    assert difference(render(leaky("0.00001")), leaky("0.000011"))


def test_a_mismatch_is_a_diff_of_the_graphs():
    diff = difference(render(holding(weights(2))), holding(weights(2), "Sub")).splitlines()
    assert [line for line in diff if line[0] in "+-"] == [
        "--- golden",
        "+++ actual",
        "-  t = Add(x, w)",
        "+  t = Sub(x, w)",
    ]


def test_the_layout_of_the_text_does_not_count():
    model = holding(weights(3, 3))
    assert difference("\ufeff" + render(model).replace("\n", "\r\n"), model) is None
    assert difference(onnx.printer.to_text(model), model) is None


def test_inner_names_do_not_count_but_wiring_and_interface_do():
    def chain(a="a", b="b", operands="a, b", x="x"):
        declared = ", ".join(sorted([f"float {a} = {{1}}", f"float {b} = {{2}}"]))
        return parsed(f"g (float {x}) => (float y) <{declared}> {{ y = Clip({x}, {operands}) }}")

    stored = render(chain())
    assert difference(stored, chain("v9", "v10", "v9, v10")) is None
    assert difference(stored, chain(operands="b, a"))
    assert difference(stored, chain(x="renamed"))


def test_a_seeded_weight_is_stored_as_its_draw_and_restored():
    seeded = Seeded(7, -1.0, 1.0)
    model = holding(seeded.draw((100, 100)))
    model.graph.initializer[0].doc_string = str(seeded)
    text = render(model)
    assert "RandomState(7).uniform(-1.0, 1.0)" in text
    assert parse(text).graph.initializer[0] == model.graph.initializer[0]
    assert difference(text, holding(seeded.draw((100, 100)))) is None


def test_a_seed_that_no_longer_fits_its_weight_is_not_believed():
    seeded = Seeded(7, -1.0, 1.0)
    model = holding(seeded.draw((100, 100)) * 2)
    model.graph.initializer[0].doc_string = str(seeded)
    assert "RandomState" not in render(model)


def test_a_seeded_shape_cannot_claim_all_memory():
    weight = f'float[99999,99999] w = ["seeded": "{Seeded(7, 0.0, 1.0)}"]'
    with pytest.raises(UsageError, match="seeded tensor w has over"):
        parse(f"g () => (float[] w) <{weight}> {{}}")


def long_chain(length, operator="Add", edit=lambda array: array):
    model = parsed("g (float[16] t0) => (float[16] y) {}")
    for place, weight in enumerate(edit(weights(length, 16))):
        model.graph.initializer.append(numpy_helper.from_array(weight, f"w{place}"))
        step = helper.make_node(operator, [f"t{place}", f"w{place}"], [f"t{place + 1}"])
        model.graph.node.append(step)
    return model


@pytest.mark.parametrize(("length", "summarized"), [(500, False), (900, True)])
def test_a_long_graph_stays_under_100_kb_and_is_still_checked(length, summarized):
    text = render(long_chain(length))
    assert len(text.encode()) < 100_000
    assert ("summary" in text) == summarized
    assert difference(text, long_chain(length, edit=nudged)) is None
    assert difference(text, long_chain(length, edit=swap_two))
    assert difference(text, long_chain(length, "Mul"))


def sparse(weight):
    model = parsed("g (float[9] x) => (float[9] y) { y = Add(x, w) }")
    values, indices = numpy_helper.from_array(weight, "w"), numpy_helper.from_array(np.arange(4))
    tensor = helper.make_sparse_tensor(values, indices, [9])
    model.graph.sparse_initializer.append(tensor)
    model.graph.node.append(helper.make_node("Constant", [], ["c"], sparse_value=tensor))
    return model


def nested(weight):
    model = parsed("""
        g (bool c, seq(float[?]) s, optional(float[]) o, map(int64, float) m) => (float[4] y) {
            y = local.F<gain=2.0>(c)
        }
        <domain: "local", opset_import: ["": 18]>
        F <gain, axes: ints = []> (c) => (y) {
            gain = Constant<value_float: float = @gain>()
            y = If(c) <then_branch = a () => (float[4] t) { t = Clip(w, "", gain) },
                       else_branch = b () => (float[4] e) { e = Identity(gain) }>
        }""")
    branch = model.functions[0].node[1].attribute[0].g
    branch.initializer.append(numpy_helper.from_array(weight, "w"))
    return model


def branching(weight):
    model = parsed("""g (bool c) => (float[4] y) {
        y = If(c) <then_branch = a () => (float[4] t) { u = Abs(w)  t = Neg(u) },
                   else_branch = b () => (float[4] e) { e = Identity(w) }>
    }""")
    model.graph.node[0].attribute[0].g.name = "8k/branch"
    model.graph.initializer.append(numpy_helper.from_array(weight, "w"))
    return model


def oddly_named(weight):
    model = holding(weight)
    names = ['a "b"\\', "/x:0\r\n# ü", "float", "0"]
    model.graph.name, model.graph.input[0].name = names[:2]
    model.graph.initializer[0].name = names[2]
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "2*n + 1"
    model.graph.node[0].input[:] = names[1:3]
    model.graph.node[0].output[0] = model.graph.node[1].input[0] = names[3]
    model.graph.node[1].attribute.append(helper.make_attribute("blob", b'\xff"\x00'))
    return model


def beside(data_type, values):
    def build(weight):
        model = holding(weight)
        other = helper.make_tensor("other", data_type, [len(values)], values)
        model.graph.initializer.append(other)
        model.graph.node.append(helper.make_node("Constant", [], ["c"], value=other))
        return model

    return build


def malformed(weight):
    model = beside(TensorProto.FLOAT, [1.0])(weight)
    model.graph.initializer[1].dims[0] = 5
    return model


ODD_MODELS = {
    "sparse": sparse,
    "nested": nested,
    "branching": branching,
    "names": oddly_named,
    "malformed": malformed,
    "extremes": beside(TensorProto.FLOAT, [np.inf, -np.inf, np.nan, 1e-45, 3.4028235e38]),
    "bounds": beside(TensorProto.FLOAT, [np.inf, -np.inf, np.nan, -3.4028235e38]),
    "empty": beside(TensorProto.FLOAT, []),
    "bool": beside(TensorProto.BOOL, [True, False]),
    "int64": beside(TensorProto.INT64, [-(2**63), 2**63 - 1]),
    "uint64": beside(TensorProto.UINT64, [2**64 - 1]),
    "string": beside(TensorProto.STRING, [b'"', "ü".encode()]),
    "float16": beside(TensorProto.FLOAT16, [0.1, 65504]),
    "bfloat16": beside(TensorProto.BFLOAT16, [0.1, 3]),
    "float8": beside(TensorProto.FLOAT8E4M3FNUZ, [0.5, 3]),
    "int4": beside(TensorProto.INT4, [-8, 7, 1]),
    "complex": beside(TensorProto.COMPLEX64, [1 + 2j]),
}


@pytest.mark.parametrize("kind", ODD_MODELS)
def test_odd_models_are_stored_and_compared(kind):
    build = ODD_MODELS[kind]
    text = render(build(weights(4)))
    assert text.isascii()
    assert render(parse(text)) == text
    assert difference(text, build(nudged(weights(4)))) is None
    assert difference(text, build(swap_two(weights(4))))


@pytest.mark.parametrize("data_type", ["BOOL", "FLOAT16", "BFLOAT16", "FLOAT8E5M2", "INT4"])
def test_the_values_of_narrow_types_count(data_type):
    one, other = (beside(getattr(TensorProto, data_type), values) for values in ([0, 1], [1, 0]))
    assert difference(render(one(weights(1))), other(weights(1)))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: "", "empty"),
        (lambda text: text[:-20], "not ONNX text"),
        (lambda text: text + "leftover", "not ONNX text"),
        (lambda text: f"<<<<<<< HEAD\n{text}", "merge conflict"),
        (lambda text: text.replace('"sums": "', '"sums": "1 '), "fingerprint"),
        (lambda text: text.replace("format 1", "format 2"), "upgrade"),
    ],
)
def test_damaged_text_is_refused_with_its_cause(damage, cause):
    model = holding(weights(300))
    with pytest.raises(UsageError, match=cause):
        difference(damage(render(model)), model)


def test_format_1_stays_readable():
    text = """# onnx-conformance golden, format 1
        <ir_version: 10, opset_import: ["": 18, "local": 1]>
        g (float[n] x) => (float[n] y) <float[300] w = [
            "norm": "16.398556",
            "sums": "-6.68528 0.13244 -0.21117 3.17503 0.98111 9.09027 4.11729 4.70653"
        ]> {
            t = Add(x, w)
            y = Relu(t)
        }"""
    assert difference(text, holding(weights(300))) is None
    assert difference(text, holding(-weights(300)))
