"""The formulas from which graphs are drawn, and how many graphs each is worth."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path

from .formulas import opsets_for
from .specimens import operators

# What optimizers move, merge or drop beside any operator.
_MOVEMENT = ["Transpose", "Reshape", "Slice", "Concat", "Pad", "Cast"]
_NEIGHBOURS = [*_MOVEMENT, "Mul", "Add", "ReduceSum"]
# What most passes are about, by kind. The pairs within a kind have the most identities.
_KINDS = {
    "movement": " ".join(_MOVEMENT) + " Squeeze Unsqueeze Flatten Gather Expand Tile Split",
    "arithmetic": "Add Sub Mul Div Pow Max Min",
    "unary": """Neg Abs Relu LeakyRelu Clip Sigmoid Tanh Exp Log Sqrt Reciprocal Floor Ceil Round
        Sign""",
    "along an axis": """ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ArgMax ArgMin Softmax
        LogSoftmax CumSum TopK""",
    "layer": """MatMul Gemm Conv MaxPool AveragePool GlobalAveragePool GlobalMaxPool Resize
        BatchNormalization InstanceNormalization LayerNormalization""",
    "logic": "Where Less Greater Equal Not And Or Xor",
}
_KIND_OF = {op: kind for kind, ops in _KINDS.items() for op in ops.split()}
_ARITHMETIC = _KINDS["arithmetic"].split()
_CONNECTIVES = ("And", "Or", "Xor", "Equal")
_SANDWICHES = [
    ("Transpose", "Transpose"),
    ("Reshape", "Reshape"),
    ("Cast", "Cast"),
    ("Squeeze", "Unsqueeze"),
    ("Neg", "Neg"),
]
_SHARED_OPERANDS = (
    "{0}({1}(x, y), y)",
    "{0}(x, {1}(x, c))",
    "{0}({1}(x, c), {1}(y, c))",
    "{0}({1}(x, y), {1}(y, x))",
)
_SCALAR = re.compile(r"(?<=[( ])(s|-?[\d.]+)(?=[,)])")


@cache
def recipes() -> dict[str, int]:
    """Each formula with the number of its graphs in the default suite, and its weight in a hunt."""
    worth: dict[str, int] = {}
    for formula, count in (*_alone(), *_pairs(), *_with_constants(), *_triples(), *_idioms()):
        worth[formula] = max(count, worth.get(formula, 0))
    return {formula: count for formula, count in worth.items() if opsets_for(formula)}


def _variety(op: str) -> int:
    """1 for an operator that leaves nothing to draw but its input, and else 2."""
    specimen = operators()[op].specimens[-1]
    return (
        2
        if specimen.arguments or len(specimen.operands) > 1 or _KIND_OF.get(op) == "movement"
        else 1
    )


def _alone() -> Iterator[tuple[str, int]]:
    for op, operator in operators().items():
        most = 28 if op in _KIND_OF else 14 if operator.specimens[0].takes_any_shape else 6
        count = 4 if _variety(op) == 1 else most
        yield f"{op}(x)", count
        yield f"{op}({op}(x))", count if op in _KIND_OF else count // 2
        if f"A{op.lower()}" in operators():
            yield f"{op}(A{op.lower()}(x))", 2
            yield f"A{op.lower()}({op}(x))", 2


def _pairs() -> Iterator[tuple[str, int]]:
    for op, neighbour in product(operators(), _NEIGHBOURS):
        # A Transpose can be moved past an operator with arguments only by changing them.
        count = _variety(op) ** 2 if neighbour == "Transpose" else 1
        yield f"{op}({neighbour}(x))", count
        yield f"{neighbour}({op}(x))", count
    for outer, inner in product(_KIND_OF, repeat=2):
        variety = _variety(outer) * _variety(inner)
        yield f"{outer}({inner}(x))", (variety * 3 + 1) // 2 if is_likely_pair(outer, inner) else 1


def is_likely_pair(one: str, other: str) -> bool:
    """Whether an optimizer is likely to have a rule for the two."""
    if one not in _KIND_OF or other not in _KIND_OF:
        return one == other
    frequent = {*_NEIGHBOURS, "Neg", "Relu", "Div"}
    return _KIND_OF[one] == _KIND_OF[other] or not frequent.isdisjoint((one, other))


def _with_constants() -> Iterator[tuple[str, int]]:
    """A positive scalar passes through many operators where these constants do not."""
    for op in operators():
        for step in ("Mul({}, w)", "Add({}, w)", "Mul({}, -2)"):
            # A vector may run along any axis, and only some of them matter to the operator.
            count = 2 * _variety(op) if "w" in step and op in _KIND_OF else 1
            yield f"{op}({step.format('x')})", count
            yield step.format(f"{op}(x)"), (count + 1) // 2


def _triples() -> Iterator[tuple[str, int]]:
    for op, kind in _KIND_OF.items():
        for outer, inner in _SANDWICHES:
            yield f"{outer}({op}({inner}(x)))", _variety(op) * (3 if outer == "Transpose" else 1)
        # Twins on one input, which may differ in an argument.
        yield f"{op}(x), {op}(+x)", _variety(op) ** 2
        if kind in ("movement", "unary", "along an axis"):
            for outer in ("Add", "Mul", "Sub", "Max", "Concat", "Less"):
                yield f"{outer}({op}(x), {op}(y))", 5 if kind == "movement" else 1
            for outer in ("Add", "Mul", "Max"):
                yield f"{outer}(x, {op}(x))", 1
    for outer, inner in product(_CONNECTIVES, ("Not", "Less", "Equal")):
        yield f"{outer}({inner}(x), {inner}(y))", 2
    for formula, outer, inner in product(_SHARED_OPERANDS, _ARITHMETIC, _ARITHMETIC):
        yield formula.format(outer, inner), 2


def _idioms() -> Iterator[tuple[str, int]]:
    lines = Path(__file__).with_name("idioms.txt").read_text().splitlines()
    for line in (it for it in lines if it and not it.startswith("#")):
        yield line, 14 + 3 * line.count("(")
        # What holds for a scalar is easily taken to hold for any constant.
        for scalar in _SCALAR.finditer(line.partition("=")[0]):
            yield f"{line[: scalar.start()]}w{line[scalar.end() :]}", 3
