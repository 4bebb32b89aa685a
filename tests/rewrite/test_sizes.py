"""What the driver knows of a tensor's shape must be true in onnxruntime, at every size."""

import pytest

from onnx_conformance.cases import model, weights
from onnx_conformance.rewrite import Graph, Options
from onnx_conformance.rewrite.shapes.inference import is_anonymous

FAR = 2**63 - 1
POOL = "y = MaxPool<kernel_shape=[2], strides=[2], ceil_mode=1, pads=[{0},{0}]>(x)"
TARGET = "s = Shape(x)  to = Gather(s, at)  y = Reshape{}(x, to)"


def inferred(x, body, **constants):
    graph = Graph(model(f"(float[{x}] x) => (float y) {{ {body} }}", **constants)(), Options())
    return ",".join("?" if is_anonymous(it) else str(it) for it in graph.main.outputs[0].shape)


@pytest.mark.parametrize(
    ("x", "body", "constants", "shape"),
    [
        ("N,6", "y = Reshape(x, to)", {"to": [2, -1, 3]}, "2,N,3"),
        ("N,6", "y = Reshape(x, to)", {"to": [-1, 3]}, "?,3"),
        ("N,M", TARGET.format(""), {"at": [0, 1]}, "N,M"),
        ("N,M", TARGET.format("<allowzero=1>"), {"at": [1, 0]}, "M,N"),
        ("N,1", "s = Shape(x)  to = Mul(s, by)  y = Expand(x, to)", {"by": [1, 4]}, "N,4"),
        ("N,3", "s = Shape(x)  to = Add(s, one)  y = ConstantOfShape(to)", {"one": 1}, "?,4"),
        ("N", "y = Add(x, c)", {"c": weights(3)}, "3"),
        ("1,1,5", POOL.format(0), {}, "1,1,3"),
        ("10", 'y = Resize(x, "", scales)', {"scales": [1.5]}, "15"),
    ],
)
def test_sizes_are_followed(x, body, constants, shape):
    assert inferred(x, body, **constants) == shape


@pytest.mark.parametrize(
    ("x", "body", "constants", "shape"),
    [
        ("N,M", TARGET.format(""), {"at": [1, 0]}, "?,?"),
        ("1,1,5", POOL.format(1), {}, "1,1,?"),
        ("10", 'y = Resize(x, "", scales)', {"scales": [0.7]}, "?"),
        ("4", "y = Slice(x, a, b, zero, a)", {"a": [-1], "b": [FAR], "zero": [0]}, "?"),
        ("1", "y = Range(a, b, step)", {"a": 0.0, "b": 0.3, "step": 0.1}, "?"),
    ],
)
def test_sizes_that_may_differ_at_run_time_are_unknown(x, body, constants, shape):
    assert inferred(x, body, **constants) == shape


def test_equal_nodes_do_not_share_an_unknown_size():
    text = "(float[4] x, float[4] z) => (a, b) { a = NonZero(x)  b = NonZero(z) }"
    one, other = Graph(model(text)(), Options()).main.outputs
    assert one.shape[1] != other.shape[1]


@pytest.mark.parametrize(
    ("body", "opset"),
    [
        ("y = Unsqueeze<axes=[-1]>(x)", 9),
        ("y = Squeeze(x)", 13),
        ("z = Unsqueeze<axes=[0]>(x)  y = PRelu(x, z)", 11),
        ("s = SequenceConstruct(x)  y = ConcatFromSequence<axis=0>(s)", 13),
    ],
)
def test_ranks_that_may_differ_at_run_time_are_unknown(body, opset):
    source = model(f"(float[N,1] x) => (float[] y) {{ {body} }}", opset=opset)
    assert Graph(source(), Options()).main.outputs[0].shape is None


@pytest.mark.parametrize(("step", "rank"), [("Neg(v)", 1), ("Flatten(v)", None)])
def test_a_carried_value_has_a_rank_only_if_it_keeps_it(step, rank):
    text = f"""(float[2] x, int64 n, bool go) => (float[] y) {{
        y = Loop(n, go, x) <body = b (int64 i, bool c, float[2] v) => (bool d, float[] next) {{
            d = Identity(c)  next = {step}
        }}>
    }}"""
    shape = Graph(model(text)(), Options()).main.nodes[0].bodies[0].inputs[2].shape
    assert (shape and len(shape)) == rank
