"""The deployment recipes, as commands on a user's file."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization

from onnx_conformance.cases import model, weights
from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.cli import main
from onnx_conformance.generators import test_cases
from onnx_conformance.protos.walk import operators
from onnx_conformance.rewrite import Options, apply


@pytest.fixture
def optimize(tmp_path):
    def run(original, *flags, exit_code=0):
        source, target = tmp_path / "in.onnx", tmp_path / "out.onnx"
        onnx.save(original, source)
        assert main(["optimize", str(source), str(target), *flags]) == exit_code
        return onnx.load(target) if target.exists() else None

    return run


def case(transform, name):
    return next(it for it in cases_of(transform) if it.name == name)


def shapes(declarations):
    dims = (it.type.tensor_type.shape.dim for it in declarations)
    return [[dim.dim_param or dim.dim_value or None for dim in it] for it in dims]


def outputs(result, **feed):
    return onnxruntime.InferenceSession(result.SerializeToString()).run(None, feed)


def test_the_plugin_gets_the_models_own_bounds(optimize):
    original = case("replace_clip_with_plugin", "two_with_different_bounds").model()
    result = optimize(original, "--passes", "replace_clip_with_plugin")
    assert [{it.name: it.f for it in node.attribute} for node in result.graph.node] == [
        {"clipMin": -1, "clipMax": 0.25},
        {"clipMin": 0.25, "clipMax": 2},
    ]
    assert len(result.functions) == 1


def test_relu6_becomes_the_plugin(optimize):
    result = optimize(test_cases.load("relu6"), "--passes", "replace_clip_with_plugin")
    assert operators(result) == ["CustomClipPlugin", "Add", "Conv"]


@pytest.mark.parametrize(
    ("name", "shape", "rows", "columns"),
    [("test_case_32", "2,3,100,400", 5, 20), ("test_case_32_distinct", "2,3,9,10", 5, 5)],
)
def test_every_shape_becomes_static(optimize, name, shape, rows, columns):
    original = test_cases.load(name)
    result = optimize(original, "--passes=fix_input_shapes", f"--input-shape=input={shape}")
    assert operators(result) == operators(original)
    assert shapes(result.graph.output)[2:] == [[2, 3, rows, columns]] * 2
    assert all(isinstance(dim, int) for it in shapes(result.graph.output) for dim in it)


TWO_INPUTS = model(
    "(float[N,3,?] x, float[N,M] z) => (y) { f = Flatten(x)  t = MatMul(f, w)  y = Add(t, z) }",
    w=weights(6, 4),
)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--passes=fix_input_shapes", "dynamic dimensions of x[N, 3, ?], z[N, M]"),
        ("--passes=fix_input_shapes --input-shape=image=1,3,2", "image"),
        ("--passes=fix_input_shapes --input-shape=x=1,3", "rank"),
        ("--passes=fix_input_shapes --input-shape=x=1,4,2", "axis 1 is 3"),
        ("--passes=fix_input_shapes --input-shape=x=1,3,2 --input-shape=z=2,4", "axis 0 is 1"),
        ("--passes=fix_input_shapes --input-shape=x=1,3,5", "cannot run on x[1, 3, 5]: MatMul"),
        ("--passes=make_dims_dynamic", "--dynamic NAME="),
        ("--dynamic=image=0", "no input 'image'; its inputs are: x, z"),
        ("--dynamic=x=3", "x[N, 3, ?] has no axis 3"),
        ("--dynamic=x=-4", "has no axis -4"),
    ],
)
def test_bad_options_write_nothing(optimize, capsys, flags, message):
    assert optimize(TWO_INPUTS(), *flags.split(), exit_code=2) is None
    assert message in capsys.readouterr().err


def test_freed_axes_get_their_own_symbols_and_run_at_other_sizes(optimize):
    result = optimize(test_cases.load("relu6"), "--dynamic=input=0,2,3")
    assert shapes(result.graph.input) == [["input_dim0", 32, "input_dim2", "input_dim3"]]
    assert shapes(result.graph.output) == [["input_dim0", 16, None, None]]
    assert outputs(result, input=np.ones((5, 32, 1, 7), np.float32))[0].shape == (5, 16, 1, 7)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("batch_in_a_target", [0, 12]),
        ("batch_of_1_beside_minus_1", [1, -1]),
        ("batch_merges_into_rows", [-1, 4]),
        ("height_and_width_merge", [0, 2, -1]),
    ],
)
def test_reshape_targets_change_only_where_they_must(name, target):
    freed = case("make_dims_dynamic", name)
    [stored] = apply(freed.model(), ["make_dims_dynamic"], options=freed.options).graph.initializer
    assert onnx.numpy_helper.to_array(stored).tolist() == target


def test_each_image_of_a_freed_batch_gets_its_own_result():
    original = test_cases.load("test_case_23_distinct")
    result = apply(original, ["make_dims_dynamic"], options=Options(dynamic={"input": [0]}))
    images = np.random.RandomState(0).randn(3, *shapes(original.graph.input)[0]).astype("float32")
    one_by_one = np.concatenate([outputs(original, input=image)[0] for image in images])
    np.testing.assert_allclose(outputs(result, input=images[:, 0])[0], one_by_one, atol=1e-4)


def test_an_axis_that_the_model_needs_fixed_stays_and_is_reported(optimize, capsys):
    original = case("make_dims_dynamic", "pixels_of_a_dense_layer").model()
    assert (
        optimize(original, "--passes=make_dims_dynamic", "--dynamic=x=2", exit_code=1) == original
    )
    assert "does not run at other sizes" in capsys.readouterr().err


class Images(quantization.CalibrationDataReader):
    def __init__(self):
        self.left = list(np.random.RandomState(0).randn(4, 1, 3, 4, 4).astype(np.float32))

    def get_next(self):
        return {"x": self.left.pop()} if self.left else None


@pytest.mark.parametrize("per_channel", [False, True])
def test_a_model_from_quantize_static(optimize, tmp_path, per_channel):
    network = model(
        """(float[1,3,4,4] x) => (y) {
            a = Conv(x, w, b)  scaled = Mul(a, factor)  c = Conv<group=2>(scaled, v)
            flat = Flatten(c)  y = Gemm<transB=1>(flat, dense, bias)
        }""",
        w=weights(2, 3, 2, 2),
        b=weights(2),
        factor=0.7,
        v=weights(2, 1, 2, 2),
        dense=weights(3, 8),
        bias=weights(3),
    )
    path = tmp_path / "quantized.onnx"
    quantization.quantize_static(network(), path, Images(), per_channel=per_channel)
    quantized = onnx.load(path)
    result = optimize(quantized, "--passes=fold_quantized_bias,reshape_quantized_scalars")

    def scalars_and_float_biases(it):
        stored = {tensor.name: tensor for tensor in it.graph.initializer}
        nodes = it.graph.node
        levels = [stored.get(node.input[0]) for node in nodes if "uantize" in node.op_type]
        layers = [node for node in nodes if node.op_type in ("Conv", "Gemm")]
        biases = [name for node in layers for name in node.input[2:] if name in stored]
        return sum(not tensor.dims for tensor in levels if tensor), len(biases)

    assert scalars_and_float_biases(quantized) == (1, 0)
    assert scalars_and_float_biases(result) == (0, 2)


EXPORTED = model(
    """(float[2] x) => (y) {
        c = Constant<value=float[2] {1, 2}>()  dead = Mul(x, c)  twice = Add(c, c)
        same = Identity(x)  y = Mul(same, twice)
    }"""
)


def test_constants_become_initializers(optimize):
    original = EXPORTED()
    original.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(2), "unused"))
    result = optimize(original, "--passes=extract_constants,eliminate_unused_initializers")
    assert [it.name for it in result.graph.initializer] == ["c"]
    assert "Constant" not in [node.op_type for node in result.graph.node]


def test_cleaning_up_after_an_export(optimize):
    passes = "--passes=eliminate_dead_nodes,eliminate_identity,fold_constants"
    assert operators(optimize(EXPORTED(), passes)) == ["Mul"]
