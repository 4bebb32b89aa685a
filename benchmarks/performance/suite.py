"""The suite's start-up, and how it spreads over two cores."""

from collections.abc import Iterator

from benchmarks.performance.measuring import Ratio, python_cost

_PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider")
_DEPENDENCIES = "import hypothesis, numpy, onnx, onnx_graphsurgeon, onnxruntime, pytest, torch"
_ROUNDS = 4


def one_family() -> Iterator[Ratio]:
    commands = ([*_PYTEST, "-k", "fuse_gemm"], ["-c", _DEPENDENCIES])
    rounds = [[python_cost(command).seconds for command in commands] for _ in range(_ROUNDS)]
    tests, imports = map(min, zip(*rounds, strict=True))
    yield Ratio("`pytest -k fuse_gemm` / its imports", tests, imports, "s", 3)


def two_cores() -> Iterator[Ratio]:
    alone, spread = python_cost(_PYTEST), python_cost([*_PYTEST, "-n", "2"])
    yield Ratio("the suite / with `-n 2`", alone.seconds, spread.seconds, "s", 1.7, is_floor=True)
