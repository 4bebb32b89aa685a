"""One `compare` of tiny models, beside a bare onnxruntime loop and polygraphy's Comparator."""

import time
from collections.abc import Callable, Iterator
from importlib import import_module

import numpy as np
from onnx import ModelProto

from benchmarks.performance.measuring import Ratio
from onnx_conformance import assert_equivalent, rewrite
from onnx_conformance.cases.catalogue import cases_of

# Many short rounds, so that each side meets a moment when the machine is quiet.
_ROUNDS = 60
_CALLS_A_ROUND = 20


def ratios() -> Iterator[Ratio]:
    before = cases_of("fuse_gemm_gemm")[0].model()
    after = rewrite.apply(before, ["fuse_gemm_gemm"])
    ways = (assert_equivalent, _bare, _polygraphy)
    rounds = [[_milliseconds(way, before, after) for way in ways] for _ in range(_ROUNDS)]
    ours, bare, polygraphy = map(min, zip(*rounds, strict=True))
    yield Ratio("`compare` / two bare sessions", ours, bare, "ms", 4)
    yield Ratio("polygraphy's Comparator / `compare`", polygraphy, ours, "ms", 4, is_floor=True)


def _milliseconds(way: Callable[[ModelProto, ModelProto], None], *models: ModelProto) -> float:
    way(*models)
    started = time.perf_counter()
    for _ in range(_CALLS_A_ROUND):
        way(*models)
    return (time.perf_counter() - started) * 1000 / _CALLS_A_ROUND


def _bare(*models: ModelProto) -> None:
    runtime = import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    feed = {"x": np.random.standard_normal((3, 3)).astype(np.float32)}
    sessions = (runtime.InferenceSession(it.SerializeToString(), options) for it in models)
    expected, actual = (session.run(None, feed)[0] for session in sessions)
    assert np.allclose(expected, actual, atol=1e-4)


def _polygraphy(*models: ModelProto) -> None:
    backend = import_module("polygraphy.backend.onnxrt")
    comparator = import_module("polygraphy.comparator").Comparator
    logger = import_module("polygraphy.logger").G_LOGGER
    logger.module_severity = logger.ERROR
    loaders = (backend.SessionFromOnnx(it.SerializeToString()) for it in models)
    assert comparator.compare_accuracy(comparator.run([backend.OnnxrtRunner(it) for it in loaders]))
