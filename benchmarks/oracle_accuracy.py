"""Counts the oracle's false alarms and misses on random algebraic rewrites.

Each rewrite is followed by operators that amplify or hide rounding. It is judged once as it is,
and once with a slightly wrong constant.

    python -m benchmarks.oracle_accuracy [--cases N] [--seed N]
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, numpy_helper, parser

from onnx_conformance import compare

Array = NDArray[Any]
TYPES = {"float": np.float32, "double": np.float64, "float16": np.float16}
FAULTS = {"float": 1e-3, "double": 1e-8, "float16": 0.2}

# Before, after, and the constant k of the latter. All turn x into t0, and all are square.
REWRITES: list[tuple[str, str, Callable[[Array, Array], Array]]] = [
    ("p = MatMul(x, a) t0 = MatMul(p, b)", "t0 = MatMul(x, k)", np.matmul),
    ("p = MatMul(x, a) q = MatMul(x, b) t0 = Sub(p, q)", "t0 = MatMul(x, k)", np.subtract),
    ("p = Mul(x, a) q = Mul(x, b) t0 = Add(p, q)", "t0 = Mul(x, k)", np.add),
    ("p = Add(x, a) t0 = Sub(p, b)", "t0 = Add(x, k)", np.subtract),
    ("p = Mul(x, a) t0 = Div(p, b)", "t0 = Mul(x, k)", np.divide),
    ("p = Add(x, a) t0 = Mul(p, b)", "p = Mul(x, b) t0 = Add(p, k)", np.multiply),
    ("t0 = Div(x, a)", "t0 = Mul(x, k)", lambda a, _: 1 / a),
]
TAILS = [
    *(f"{{o}} = {name}({{i}})" for name in ("Relu", "Tanh", "Sigmoid", "Exp", "Log", "Sqrt")),
    *(f"{{o}} = {name}({{i}})" for name in ("Floor", "Round", "Sign", "Reciprocal", "Sin")),
    *(f"{{o}} = {name}({{i}})" for name in ("Softmax", "LogSoftmax", "Abs")),
    *(f"{{o}} = {name}({{i}}, x)" for name in ("Sub", "Div", "Max", "MatMul")),
    "{o} = Div(x, {i})",
    "{o} = Mul({i}, {i})",
    "{o}m = ReduceMean({i}) {o} = Sub({i}, {o}m)",
    "{o}c = Less({i}, x) {o} = Where({o}c, a, b)",
    "{o}c = Equal({i}, x) {o} = Where({o}c, a, {i})",
    "{o}c = Cast<to = 6>({i}) {o} = CastLike({o}c, x)",
    "{o}c = ArgMax<axis = 1>({i}) {o}g = GatherElements<axis = 1>(x, {o}c) {o} = Add({o}g, a)",
]


def build(kind: str, size: int, body: str, constants: Mapping[str, Array]) -> ModelProto:
    tensor = f"{kind}[{size},{size}]"
    header = '<ir_version: 10, opset_import: ["": 19]>'
    model = parser.parse_model(f"{header} g ({tensor} x) => ({tensor} y) {{ {body} }}")
    for name, value in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(value.astype(TYPES[kind]), name))
    return model


def draw(seed: int) -> tuple[str, ModelProto, ModelProto, ModelProto]:
    """A type, an original, a correct rewrite and a wrong one."""
    rng = np.random.RandomState(seed)
    kind = ("float", "float", "double", "float16")[rng.randint(4)]
    size = (1, 2, 3, 8, 24)[rng.randint(5)]
    before, after, fold = REWRITES[rng.randint(len(REWRITES))]
    count = rng.randint(4)
    steps = (TAILS[rng.randint(len(TAILS))].format(i=f"t{n}", o=f"t{n + 1}") for n in range(count))
    tail = f"{' '.join(steps)} y = Identity(t{count})"
    a, b = rng.standard_normal((2, size, size))
    a, b = (value + np.copysign(0.01, value) for value in (a, b))  # Quotients must fit float16.
    if rng.randint(3) == 0:  # Round constants make ties.
        a, b = (np.ceil(np.abs(value) * 3) * np.sign(value) for value in (a, b))
        if "Div" in before:  # x / 3 is exact on a multiple of 3, and x * (1 / 3) is not: a fault.
            a, b = (np.exp2(np.floor(np.log2(np.abs(it)))) * np.sign(it) for it in (a, b))
    a, b = (value.astype(TYPES[kind]).astype(float) for value in (a, b))
    right, wrong = ({"a": a, "b": b, "k": fold(a, b) * (1 + e)} for e in (0, FAULTS[kind]))
    return (
        kind,
        build(kind, size, f"{before} {tail}", right),
        build(kind, size, f"{after} {tail}", right),
        build(kind, size, f"{after} {tail}", wrong),
    )


def main() -> int:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--cases", type=int, default=1000)
    options.add_argument("--seed", type=int, default=0)
    arguments = options.parse_args()
    counts: Counter[tuple[str, str]] = Counter()
    for seed in range(arguments.seed, arguments.seed + arguments.cases):
        kind, original, right, wrong = draw(seed)
        verdict = compare(original, right, seed=seed, locate=False)
        if not verdict:
            print(f"seed {seed}, {kind}: {verdict.message}", flush=True)
        counts[kind, "cases"] += 1
        counts[kind, "alarms"] += verdict.is_fault
        counts[kind, "undecided"] += verdict == "undecided"
        counts[kind, "caught"] += compare(original, wrong, seed=seed, locate=False).is_fault
    print("| type | rewrites | false alarms | undecided | constant off by | caught |")
    for kind, fault in FAULTS.items():
        cells = [counts[kind, key] for key in ("cases", "alarms", "undecided")]
        print("|", " | ".join(map(str, [kind, *cells, fault, counts[kind, "caught"]])), "|")
    return 1 if any(counts[kind, "alarms"] for kind in TYPES) else 0


if __name__ == "__main__":
    sys.exit(main())
