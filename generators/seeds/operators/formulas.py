"""Draws a graph from a formula such as `Sqrt(ReduceSum(Mul(x, x)))`.

What a formula leaves open is drawn: shapes, types, arguments, and any further operands, constant
or not. `x`, `y`, `z` and `m` are inputs. `c` and `d` are constants that often invite a rewrite,
`w` holds distinct values, `s` is a scalar, and `n` is the number of elements that the latest node
has reduced to one. A term that occurs twice is computed once, unless one is written with
`+x`; `[1]` picks another output.
"""

import ast
from collections.abc import Sequence
from functools import cache
from math import prod
from random import Random

from onnx import ModelProto, TensorProto, TypeProto, helper

from onnx_conformance.protos.schemas import NEWEST_OPSET

from .growth import Growth, Wanted
from .operands import CONSTANT, INPUT, SCALAR, WEIGHTS, instance
from .specimens import Operator, operators

_KINDS = dict.fromkeys("yzm", INPUT) | {"c": CONSTANT, "d": CONSTANT, "w": WEIGHTS, "s": SCALAR}
_RANKS = (2, 2, 2, 3, 3, 3, 3, 4, 4, 1, 0, 5)


@cache
def _parsed(formula: str) -> ast.expr:
    return ast.parse(formula, mode="eval").body


@cache
def operators_in(formula: str) -> list[str]:
    """Outermost first."""
    calls = (it for it in ast.walk(_parsed(formula)) if isinstance(it, ast.Call))
    return [ast.unparse(it.func) for it in calls]


@cache
def opsets_for(formula: str) -> set[int]:
    opsets = (operators()[it].opsets for it in operators_in(formula))
    return set(range(NEWEST_OPSET + 1)).intersection(*opsets)


def draw_formula(formula: str, opset: int, random: Random, elements: Sequence[int]) -> ModelProto:
    """`x` has one of the `elements`, where its operators take any of them."""
    growth = Growth(opset, random)
    used = [operators()[it] for it in operators_in(formula)]
    return grow(growth, formula, _source(growth, used, elements))


def grow(growth: Growth, formula: str, source: TypeProto) -> ModelProto:
    x = growth.add_input(source)
    leaves = {letter: Wanted(kind) for letter, kind in _KINDS.items()} | {"x": Wanted(INPUT, x)}
    computed: dict[str, Sequence[str]] = {}

    def results(call: ast.expr) -> Sequence[str]:
        assert isinstance(call, ast.Call)
        if (key := ast.dump(call)) not in computed:
            given = [operand(it) for it in call.args]
            given = [it.name or it if isinstance(it, Wanted) else it for it in given]
            if not any(isinstance(it, str) for it in given):
                first = [it for it in given if isinstance(it, Wanted) and it.kind == INPUT][-1]
                first.name = given[given.index(first)] = growth.add_input(source)
            fixed = {str(it.arg): ast.literal_eval(it.value) for it in call.keywords}
            computed[key] = growth.apply(operators()[ast.unparse(call.func)], given, fixed)
        return computed[key]

    def operand(term: ast.expr) -> str | Wanted:
        match term:
            case ast.Call():
                return results(term)[0]
            case ast.Subscript(value=call, slice=ast.Constant(value=int(index))):
                return growth.pick(results(call)[index : index + 1])
            case ast.UnaryOp(op=ast.UAdd(), operand=same):
                return operand(same)
            case ast.Name(id="n"):
                latest = growth.graph.node[-1]
                before, after = (
                    prod(growth.shape_of(it[0])) for it in (latest.input, latest.output)
                )
                return Wanted(before / after)
            case ast.Name(id=letter):
                return leaves[letter]
        return Wanted(float(ast.literal_eval(term)))

    tree = _parsed(formula)
    for term in tree.elts if isinstance(tree, ast.Tuple) else [tree]:
        operand(term)
    return growth.grown()


def _source(growth: Growth, used: list[Operator], elements: Sequence[int]) -> TypeProto:
    """A first input that suits the innermost operator, and if possible the others."""
    innermost = used[-1]
    fussiest = min(reversed(used), key=lambda it: (it.specimens[0].takes_any_shape, len(it.ranks)))
    specimen = growth.pick((innermost if growth.rarely(4) else fussiest).specimens)
    like = next(iter(specimen.operands.values()), None)
    if like is not None and not like.type.HasField("tensor_type"):
        return instance(growth, like.type, {})
    if specimen.takes_any_shape or like is None:
        ranks = [it for it in _RANKS if it in fussiest.ranks] or [2]
        rank = growth.pick(ranks)
        shape = [
            1 if growth.rarely(7) else growth.size(2, 4 if rank < 5 else 3) for _ in range(rank)
        ]
    else:
        shape = [it.dim_value for it in instance(growth, like.type, {}).tensor_type.shape.dim]
    fitting = [it for it in elements if it in innermost.elements]
    shared = [it for it in fitting if all(it in other.elements for other in used)]
    options = shared or fitting or innermost.elements or [TensorProto.FLOAT]
    return helper.make_tensor_type_proto(growth.pick(options), shape)
