"""What onnxruntime makes of each published model after `simplify`, and after its peers.

python -m benchmarks.performance.loading [--rounds N] [--optimizers A,B] [MODEL ...]

Nodes are counted at the extended level, whose fusions do not depend on the processor. Times are
medians at the default level, on one thread, over rounds in which the copies take turns. A copy is
slower beyond noise where its fastest quarter of rounds is slower than the original's slowest.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx

from benchmarks.real_compare import OPTIMIZERS, optimized
from benchmarks.real_models import MODELS, fetch
from onnx_conformance import rewrite
from onnx_conformance.protos.schemas import Array
from onnx_conformance.protos.walk import operators

_ERRORS_ONLY = 3
_RUNS_A_ROUND = 3


@dataclass
class Copy:
    name: str
    model: bytes
    loads: list[float] = field(default_factory=list)
    runs: list[float] = field(default_factory=list)

    def nodes_after_loading(self) -> int:
        with TemporaryDirectory() as folder:
            path = Path(folder, "loaded.onnx")
            _session(self.model, save_to=path)
            return len(operators(onnx.load(path)))

    def time_a_round(self, feed: dict[str, Array]) -> None:
        start = time.perf_counter()
        session = _session(self.model)
        self.loads.append(time.perf_counter() - start)
        session.run(None, feed)
        start = time.perf_counter()
        for _ in range(_RUNS_A_ROUND):
            session.run(None, feed)
        self.runs.append((time.perf_counter() - start) / _RUNS_A_ROUND)


def _session(model: bytes, save_to: Path | None = None) -> Any:
    import onnxruntime  # After onnx_conformance, which switches its telemetry off.

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = _ERRORS_ONLY
    if save_to is not None:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(save_to)
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _feed(name: str) -> dict[str, Array]:
    """A typical input. Piper's noise is off, so that every run speaks equally long."""
    random = np.random.RandomState(0)

    def floats(*shape: int) -> Array:
        return random.uniform(-1, 1, shape).astype(np.float32)

    ids = random.randint(1, 100, (1, 64), np.int64)
    tokens = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    feeds: dict[str, dict[str, Array]] = {
        "minilm": tokens,
        "minilm_quantized": tokens,
        "piper": {
            "input": ids[:, :24],
            "input_lengths": np.array([24]),
            "scales": np.array([0, 1, 0], np.float32),
        },
        "silero_vad": {"input": floats(1, 576), "state": floats(2, 1, 128), "sr": np.array(16000)},
        "ppocr_detector": {"x": floats(1, 3, 320, 320)},
        "ppocr_classifier": {"x": floats(6, 3, 48, 192)},
    }
    return feeds[name]


def _copies(name: str, peers: list[str]) -> Iterator[Copy]:
    original = onnx.load(fetch(name))
    yield Copy("original", original.SerializeToString())
    yield Copy("`simplify`", rewrite.apply(original).SerializeToString())
    for peer in peers:
        yield Copy(peer, optimized(name, peer).SerializeToString())


def _is_slower(times: list[float], original: list[float]) -> bool:
    return bool(times and np.quantile(times, 0.25) > np.quantile(original, 0.75))


def _cell(times: list[float], original: list[float]) -> str:
    if not times:
        return ""
    median, ratio = np.median(times), np.median(times) / np.median(original)
    return f"{1000 * median:.2f} ms, {ratio:.2f}{', slower' if _is_slower(times, original) else ''}"


def _report(name: str, peers: list[str], rounds: int) -> bool:
    """Prints the model's rows, and says whether `simplify` meets its targets."""
    copies = list(_copies(name, peers))
    for _ in range(rounds):
        for copy in copies:
            copy.time_a_round(_feed(name))
    original, ours, *_ = copies
    nodes = [copy.nodes_after_loading() for copy in copies]
    for copy, count in zip(copies, nodes, strict=True):
        times = f"{_cell(copy.loads, original.loads)} | {_cell(copy.runs, original.runs)}"
        print(f"| {name} | {copy.name} | {count} | {times} |", flush=True)
    is_slower = _is_slower(ours.loads, original.loads) or _is_slower(ours.runs, original.runs)
    return nodes[1] <= nodes[0] and not is_slower


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(MODELS))
    parser.add_argument("--rounds", type=int, default=15, help="0 only counts nodes")
    parser.add_argument(
        "--optimizers", default=",".join(OPTIMIZERS), help="their copies are cached"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - set(MODELS):
        parser.error(f"no such model: {', '.join(unknown)}")
    peers = [it for it in arguments.optimizers.split(",") if it]
    print("| model | copy | nodes after loading | load | inference |\n|---|---|---|---|---|")
    missed = [it for it in arguments.models or MODELS if not _report(it, peers, arguments.rounds)]
    if missed:
        print(f"`simplify` misses a target on {', '.join(missed)}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
