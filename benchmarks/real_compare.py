"""Runs `compare`, with no flags, on optimized and on damaged copies of the published models.

python -m benchmarks.real_compare [--faults N] [MODEL ...]
"""

import argparse
import sys
import time
from collections.abc import Iterator
from copy import deepcopy
from math import prod

from onnx import ModelProto, TensorProto, numpy_helper

from benchmarks.real_models import CACHE, MODELS, fetch
from onnx_conformance import compare, files
from onnx_conformance.optimizers import open_optimizer
from onnx_conformance.protos.walk import all_graphs, all_nodes

OPTIMIZERS = ("onnxsim", "onnxslim")
FAULT = 1.01
_WEIGHTED = ("Conv", "ConvTranspose", "Gemm", "MatMul")


def optimized(name: str, spec: str) -> ModelProto:
    """An optimizer's copy of a model, kept in the cache for each of its versions."""
    with open_optimizer(spec, timeout=600) as optimizer:
        path = CACHE / f"{name}.{spec}-{optimizer.version}.onnx"
        if not path.exists():
            files.save_model(optimizer(files.load_model(fetch(name))), path)
    return files.load_model(path)


def weights(model: ModelProto) -> list[TensorProto]:
    """The weights in the order of their use; in a quantized model, their scales."""
    nodes = list(all_nodes(model.graph))
    constants = {t.name: t for graph in all_graphs(model.graph) for t in graph.initializer}
    constants.update({n.output[0]: n.attribute[0].t for n in nodes if n.op_type == "Constant"})
    floats = {name: t for name, t in constants.items() if t.data_type == TensorProto.FLOAT}
    names = [n.input[1] for n in nodes if n.op_type in _WEIGHTED and n.input[1] in floats]
    if not names:
        scales = (name for node in nodes for name in node.input if name.endswith("_scale"))
        names = [name for name in scales if name in floats and prod(floats[name].dims)]
    return [floats[name] for name in dict.fromkeys(names)]


def damaged(model: ModelProto, depth: float) -> ModelProto:
    """A copy with one weight scaled, at a depth between 0 and 1."""
    copy = deepcopy(model)
    candidates = weights(copy)
    weight = candidates[int(depth * len(candidates))]
    values = numpy_helper.to_array(weight)
    weight.CopyFrom(numpy_helper.from_array((values * FAULT).astype(values.dtype), weight.name))
    return copy


def _copies(name: str, original: ModelProto, faults: int) -> Iterator[tuple[str, ModelProto, bool]]:
    depths = [(n + 1) / (faults + 1) for n in range(faults)]
    for depth in depths:
        yield f"fault at {depth:.0%}", damaged(original, depth), False
    for spec in OPTIMIZERS:
        copy = optimized(name, spec)
        yield spec, copy, True
        for depth in depths:
            yield f"{spec}, fault at {depth:.0%}", damaged(copy, depth), False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(MODELS))
    parser.add_argument("--faults", type=int, default=1, help="damaged copies of each model")
    arguments = parser.parse_args()
    mistakes = 0
    print("| model | copy | verdict | first difference | seconds |\n|---|---|---|---|---|")
    for name in arguments.models or MODELS:
        original = files.load_model(fetch(name))
        for label, copy, is_right in _copies(name, original, arguments.faults):
            start = time.perf_counter()
            verdict = compare(original, copy)
            seconds = time.perf_counter() - start
            shown = verdict if bool(verdict) == is_right else f"WRONG: {verdict.message}"
            mistakes += bool(verdict) != is_right
            where = verdict.first_difference or ""
            print(f"| {name} | {label} | {shown} | {where} | {seconds:.1f} |", flush=True)
    return 1 if mistakes else 0


if __name__ == "__main__":
    sys.exit(main())
