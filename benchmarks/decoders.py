"""Runs `compare`, with no flags, on a decoder with a key-value cache. Needs Linux.

A bare run is one onnxruntime session for each model, made and run once on a short input.
Seconds are the processor's and memory is the peak, both summed over the processes.

    python -m benchmarks.decoders [--layers N] [--window N] [--pair BEFORE AFTER]
"""

import argparse
import os
import re
import sys
import time
from importlib import import_module
from pathlib import Path

from onnx import ModelProto

from benchmarks.performance.measuring import Ratio
from benchmarks.small_decoder import FAULTS, SOUND, decoder
from onnx_conformance import compare, files
from onnx_conformance.oracle import sample_inputs
from onnx_conformance.oracle.verdict import Verdict

Model = ModelProto | Path
_ROUNDS = 3


def _children() -> list[Path]:
    lists = Path("/proc/self/task").glob("*/children")
    return [Path("/proc", number) for it in lists for number in it.read_text().split()]


def _seconds() -> float:
    fields = (
        child.joinpath("stat").read_text().rpartition(")")[2].split() for child in _children()
    )
    ticks = sum(int(it[11]) + int(it[12]) for it in fields)
    return time.process_time() + ticks / os.sysconf("SC_CLK_TCK")


def _megabytes() -> float:
    statuses = " ".join((it / "status").read_text() for it in (Path("/proc/self"), *_children()))
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))) / 1024


def _timed(before: Model, after: Model) -> tuple[Verdict, float]:
    start = _seconds()
    return compare(before, after), _seconds() - start


def _bare_seconds(*models: Model) -> float:
    runtime = import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    feed, start = sample_inputs(models[0]), time.process_time()
    for model in models * _ROUNDS:
        source = model if isinstance(model, Path) else model.SerializeToString()
        runtime.InferenceSession(source, options).run(None, feed)
    return (time.process_time() - start) / _ROUNDS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=2)
    parser.add_argument("--window", type=int, default=256)
    parser.add_argument("--pair", nargs=2, type=Path, help="a decoder and a sound rewrite of it")
    arguments = parser.parse_args()
    size = {"layers": arguments.layers, "window": arguments.window}
    before, after = arguments.pair or (decoder(**size), decoder(SOUND, **size))
    compare(decoder(layers=1), decoder(layers=1))  # The child process starts.
    verdict, seconds = _timed(before, after)
    megabytes = _megabytes()
    weights = files.stored_size(files.load_model(before)) / 1e6 if arguments.pair else 0
    ratios = [
        Ratio("`compare` / a bare run", seconds, _bare_seconds(before, after), "s", 200),
        Ratio("its memory / 1 GB and 5 times the weights", megabytes, 1000 + 5 * weights, "MB", 1),
    ]
    print(verdict.message, "", "| work | amounts | ratio | target |", "|---|---|---|---|", sep="\n")
    print(*ratios, sep="\n")
    holds = [bool(verdict), *(ratio.holds for ratio in ratios)]
    if not arguments.pair:
        print("\n| planted fault | verdict | seconds |\n|---|---|---|")
        for name, edits in FAULTS.items():
            verdict, seconds = _timed(before, decoder(edits, **size))
            holds.append(verdict.is_fault)
            print(f"| {name} | {verdict} | {seconds:.1f} |", flush=True)
    return 0 if all(holds) else 1


if __name__ == "__main__":
    sys.exit(main())
