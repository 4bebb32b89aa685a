"""x · (1 + Erf(x / √2)) / 2 = Gelu(x).

x · (1 + Tanh(√(2/π) · (x + 0.044715 · x³))) / 2 is the same with approximate="tanh".
"""

from math import pi, sqrt

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, Tensor, transform

from ._formulas import (
    as_product,
    factors_of,
    fuse_or_keep,
    is_rounded,
    require_narrow_float,
    step,
    with_number,
)

_SLOPES = {"Erf": sqrt(1 / 2), "Tanh": sqrt(2 / pi)}
_CUBIC_COEFFICIENT = 0.044715


@transform(root=("Mul", "Div"), presets=["simplify"], priority=2, undoes_lowering=True)
def fuse_gelu(graph: Graph, product: Node) -> Outcome:
    coefficient, factors = as_product(graph, product)
    if len(factors) != 2:
        return NO_MATCH
    for x, gate in (factors, factors[::-1]):
        shifted = with_number(graph, step(graph, gate, "Add"))
        curve = shifted and step(graph, shifted[0], *_SLOPES)
        if shifted and curve:
            return _fuse(graph, product, x, curve, coefficient, shift=shifted[1])
    return NO_MATCH


def _fuse(
    graph: Graph, product: Node, x: Tensor, curve: Node, coefficient: float, shift: float
) -> Outcome:
    require_narrow_float(graph, x)
    if coefficient != 1 / 2:
        return Refused("the product is not halved")
    if shift != 1:
        return Refused("the curve is not shifted by 1")
    slope, factors = factors_of(graph, curve.inputs[0])
    if not is_rounded(graph, slope, _SLOPES[curve.op], x):
        return Refused("the curve has another slope")
    if curve.op == "Erf" and factors != [x]:
        return Refused("Erf is taken of another tensor")
    if curve.op == "Tanh" and not (len(factors) == 1 and _is_the_cubic(graph, factors[0], x)):
        return Refused("Tanh is not taken of x + 0.044715 · x³")

    approximate = "tanh" if curve.op == "Tanh" else None
    return fuse_or_keep(graph, [product], "Gelu", [x], approximate=approximate)


def _is_the_cubic(graph: Graph, tensor: Tensor, x: Tensor) -> bool:
    add = step(graph, tensor, "Add")
    terms = [] if add is None else [term for term in add.inputs if term is not x]
    if len(terms) != 1:
        return False
    coefficient, factors = factors_of(graph, terms[0])
    powers = [with_number(graph, step(graph, factor, "Pow")) for factor in factors]
    is_cube = factors == [x, x, x] or powers == [(x, 3)]
    return is_cube and is_rounded(graph, coefficient, _CUBIC_COEFFICIENT, x)
