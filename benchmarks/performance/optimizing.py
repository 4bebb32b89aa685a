"""`optimize --no-verify` on the real models, and on graphs of growing size."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx import ModelProto, TensorProto, helper, numpy_helper

from benchmarks.performance.measuring import CLI, Cost, Ratio, python_cost
from benchmarks.real_models import MODELS, fetch

_SLIM = "import sys, onnx, onnxslim; onnx.save(onnxslim.slim(onnx.load(sys.argv[1])), sys.argv[2])"
_ROUND_TRIP = (
    "import sys, onnx, onnx_graphsurgeon as gs;"
    " onnx.save(gs.export_onnx(gs.import_onnx(onnx.load(sys.argv[1]))), sys.argv[2])"
)
_SIZES = (1_000, 10_000, 100_000)
_BLOCK = ("MatMul", "Add", "Mul", "Relu", "Transpose", "Transpose", "Identity", "Tanh")


def real_models() -> Iterator[Ratio]:
    with TemporaryDirectory() as folder:
        for name in MODELS:
            paths = (fetch(name), Path(folder, "out.onnx"))
            ours = _optimize(*paths, repeats=2)
            slim, bare = (
                python_cost(["-c", _SLIM, *paths]),
                python_cost(["-c", _ROUND_TRIP, *paths]),
            )
            yield Ratio(f"`optimize` {name} / onnxslim", ours.seconds, slim.seconds, "s", 1)
            allowed = 1.5 * bare.megabytes + 50
            yield Ratio("its peak / (1.5 round trips + 50)", ours.megabytes, allowed, "MB", 1)


def scaling() -> Iterator[Ratio]:
    with TemporaryDirectory() as folder:
        source, result = Path(folder, "in.onnx"), Path(folder, "out.onnx")
        costs = {}
        for size in _SIZES:
            onnx.save(chain(size), source)
            costs[size] = _optimize(source, result)
    for (fewer, small), (more, large) in pairwise(costs.items()):
        work = f"`optimize` {more:,} / {fewer:,} nodes"
        yield Ratio(work, large.seconds, small.seconds, "s", 20)
        yield Ratio(work, large.megabytes, small.megabytes, "MB", 12)


def chain(size: int) -> ModelProto:
    """Of each eight nodes, five are fused or removed."""
    random = np.random.RandomState(0)
    shapes = {"MatMul": (4, 4), "Add": (4,), "Mul": (4,)}
    nodes, constants = [], []
    for index in range(size):
        op, inputs = _BLOCK[index % len(_BLOCK)], [f"t{index}"]
        if op in shapes:
            inputs.append(f"c{index}")
            values = random.standard_normal(shapes[op]).astype(np.float32)
            constants.append(numpy_helper.from_array(values, inputs[-1]))
        nodes.append(helper.make_node(op, inputs, [f"t{index + 1}"]))
    ends = [
        [helper.make_tensor_value_info(f"t{it}", TensorProto.FLOAT, [4, 4])] for it in (0, size)
    ]
    graph = helper.make_graph(nodes, "chain", ends[0], ends[1], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)


def _optimize(source: Path, result: Path, repeats: int = 1) -> Cost:
    return python_cost([*CLI, "optimize", source, result, "--no-verify"], repeats)
