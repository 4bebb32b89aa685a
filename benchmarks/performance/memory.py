"""How the memory of `compare` and `optimize` grows with the weights, summed over their processes.

python -m benchmarks.performance.memory [--layers N] [--megabytes SMALL LARGE]
"""

import argparse
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx import ModelProto, TensorProto, helper, numpy_helper

from benchmarks.performance.measuring import CLI, ROOT, Ratio

_TARGET = 5


def ratios(layers: int = 8, megabytes: Sequence[int] = (20, 200)) -> Iterator[Ratio]:
    small, large = (_peaks(layers, size) for size in megabytes)
    for work in small:
        growth = large[work] - small[work]
        yield Ratio(f"{work}: memory / weights", growth, megabytes[1] - megabytes[0], "MB", _TARGET)


def _peaks(layers: int, megabytes: int) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        model, result, wrong = (Path(folder, f"{name}.onnx") for name in ("in", "out", "wrong"))
        onnx.save(network(layers, megabytes, 0.3), model)
        onnx.save(network(layers, megabytes, 0.31), wrong)
        return {
            "`optimize`": _peak(0, "optimize", model, result),
            "`compare`, equal": _peak(0, "compare", model, result),
            "`compare`, with a fault": _peak(1, "compare", wrong, result),
        }


def network(layers: int, megabytes: int, scale: float) -> ModelProto:
    """Each layer has a factor that can be folded into its weights, so that all of them change."""
    width = int((megabytes * 2**20 / 4 / layers) ** 0.5)
    random = np.random.default_rng(0)
    nodes, constants = [], [numpy_helper.from_array(np.array(scale, np.float32), "scale")]
    for n in range(layers):
        weights = random.standard_normal((width, width), np.float32) * (4 / width**0.5)
        constants.append(numpy_helper.from_array(weights, f"w{n}"))
        nodes += [
            helper.make_node("Gemm", [f"t{n}", f"w{n}"], [f"product{n}"]),
            helper.make_node("Mul", [f"product{n}", "scale"], [f"scaled{n}"]),
            helper.make_node("Relu", [f"scaled{n}"], [f"t{n + 1}"]),
        ]
    first, last = (
        [helper.make_tensor_value_info(f"t{n}", TensorProto.FLOAT, [4, width])] for n in (0, layers)
    )
    graph = helper.make_graph(nodes, "network", first, last, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)


def _peak(exit_code: int, *arguments: str | Path) -> float:
    """The most megabytes that a command's processes hold at once, mapped files included. Linux."""
    command = [sys.executable, *CLI, *map(str, arguments)]
    peak = 0
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(OSError):  # A process ended while it was being read.
                peak = max(peak, _resident_kilobytes(process.pid))
            time.sleep(0.02)
    if process.returncode != exit_code:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak / 1024


def _resident_kilobytes(pid: int) -> int:
    own = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return sum(map(int, own)) + sum(_resident_kilobytes(int(child)) for child in children)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=8)
    parser.add_argument("--megabytes", type=int, nargs=2, default=(20, 200))
    print(*ratios(**vars(parser.parse_args())), sep="\n")
