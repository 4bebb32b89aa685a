"""The suite's start-up, how it grows with its cases, and how it spreads over two cores."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.performance.measuring import CLI, Cost, Ratio, python_cost

_PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider", "--no-cache")
_DEPENDENCIES = "import hypothesis, numpy, onnx, onnx_graphsurgeon, onnxruntime, pytest, torch"
_ROUNDS = 4
_FEW_CASES = 1000
_OWN_TESTS = """
from onnx_conformance.cases import Case, model
from onnx_conformance.suite import each_case

TEXT = "(float[3] x) => (y) <float c = {%d}> { t = Identity(x)  y = Add(t, c) }"
CASES = [Case(f"plus_{n}", model(TEXT % n)) for n in range(COUNT)]


@each_case("eliminate_identity", CASES)
def test_own(conformance, transform, case):
    conformance.check(transform, case)
"""


def one_family() -> Iterator[Ratio]:
    with TemporaryDirectory() as folder:
        tests = ("-m", "pytest", "-q", "-k", "fuse_gemm")
        commands = (
            [*tests, f"--cache-dir={folder}"],
            [*tests, "--no-cache"],
            ["-c", _DEPENDENCIES],
        )
        rounds = [[python_cost(command).seconds for command in commands] for _ in range(_ROUNDS)]
    again, first, imports = map(min, zip(*rounds, strict=True))
    yield Ratio("`pytest -k fuse_gemm`, run again / its imports", again, imports, "s", 3)
    yield Ratio("with `--no-cache` / the same", first, imports, "s", None)


def ten_times_the_cases() -> Iterator[Ratio]:
    few, many = _cost_of_cases(_FEW_CASES), _cost_of_cases(10 * _FEW_CASES)
    work = f"{10 * _FEW_CASES:,} / {_FEW_CASES:,} cases"
    yield Ratio(work, many.seconds, few.seconds, "s", 11)
    growth = 1024 * (many.megabytes - few.megabytes)
    yield Ratio("memory added / cases added", growth, 9 * _FEW_CASES, "kB", None)


def _cost_of_cases(count: int) -> Cost:
    with TemporaryDirectory() as folder:
        tests = Path(folder, "test_own.py")
        tests.write_text(_OWN_TESTS.replace("COUNT", str(count)))
        flags = ["--optimizer=reference", "--no-cache", f"--results={folder}/results.json"]
        return python_cost([*CLI, "test", "-q", *flags, tests])


def two_cores() -> Iterator[Ratio]:
    alone, spread = python_cost(_PYTEST), python_cost([*_PYTEST, "-n", "2"])
    yield Ratio("the suite / with `-n 2`", alone.seconds, spread.seconds, "s", 1.7, is_floor=True)
