"""Elementwise algebra, logic and comparisons."""

from benchmarks.planted.matching import Editor, Term, need
from benchmarks.planted.rewriting import planted


@planted(
    "Where",
    "(float[8,2] x) => (y) <float z = {0}, float[2] c = {0.5, 0.5}> { p = Greater(x, z) "
    " t = Mul(x, c)  y = Where(p, x, t) }",
    ("0.5}", "0.1}"),
    since=9,
)
def choice_as_leaky_relu(g: Editor, y: Term, faulty: bool) -> Term:
    test, (x, c) = y[0].of("Greater", "GreaterOrEqual"), y[2].with_constant("Mul")
    need(x == y[1] == test[0] and x.is_float32 and not test[1].value.any() and y.shape == x.shape)
    need(faulty or (c.value == c.value.flat[0]).all())
    return g.op("LeakyRelu", x, alpha=float(c.value.flat[0]))


@planted(
    "Neg",
    "(float[4] a, float[4] b) => (y) { t = Sub(a, b)  y = Neg(t) }",
    ("(y)", "(y, t)"),
    since=9,
)
def swap_negated_difference(g: Editor, y: Term, faulty: bool) -> Term:
    difference = y[0].of("Sub")
    need(faulty or not difference.is_shared)
    difference.node.input.reverse()
    return difference


@planted(
    "Cast",
    "(float[16] x) => (y) { a = Abs(x)  t = Floor(a)  y = Cast<to=7>(t) }",
    ("Abs", "Neg"),
    since=9,
)
def drop_floor_before_cast(g: Editor, y: Term, faulty: bool) -> Term:
    x = y[0].of("Floor")[0]
    need(y.dtype.kind == "i")
    need(faulty or x.op in ("Abs", "Relu", "Sigmoid", "Exp", "Softplus"))
    return y.remade(x)


@planted(
    "And Or Xor",
    "(bool[8] a, bool[8] b) => (y) { p = Not(a)  q = Not(b)  y = And(p, q) }",
    ("And", "Xor"),
    since=9,
)
def apply_de_morgan(g: Editor, y: Term, faulty: bool) -> Term:
    a, b = (it.of("Not")[0] for it in y.inputs)
    need(faulty or y.op != "Xor")
    return g.op("Not", g.op({"And": "Or", "Or": "And"}.get(y.op, y.op), a, b))


@planted(
    "Add Sub",
    "(float[4] a, float[4] b, float[4] c) => (y) { p = Div(a, c)  q = Div(b, c)  y = Add(p, q) }",
    ("float[4]", "int32[4]"),
    since=9,
)
def factor_out_divisor(g: Editor, y: Term, faulty: bool) -> Term:
    left, right = (it.of("Div") for it in y.inputs)
    need(left[1] == right[1])
    need(faulty or y.is_float32)
    return g.op("Div", y.remade(left[0], right[0]), left[1])


@planted(
    "Sum Mean",
    "(float[4] a, float[4] b, float[4] c) => (y) { t = Sum(a, b)  y = Sum(t, c) }",
    ("Sum", "Mean"),
    since=9,
)
def flatten_variadic(g: Editor, y: Term, faulty: bool) -> Term:
    need(any(it.op == y.op for it in y.inputs))
    need(faulty or y.op == "Sum")
    return g.op(y.op, *(x for it in y.inputs for x in (it.inputs if it.op == y.op else [it])))


@planted(
    "LeakyRelu",
    "(float[8] x) => (y) { t = LeakyRelu<alpha=0.5>(x)  y = LeakyRelu<alpha=0.2>(t) }",
    ("0.5", "-0.5"),
    since=9,
)
def merge_leaky_relus(g: Editor, y: Term, faulty: bool) -> Term:
    inner = y[0].of("LeakyRelu")
    need(faulty or inner.get("alpha", 0.01) >= 0)
    return y.remade(inner[0], alpha=inner.get("alpha", 0.01) * y.get("alpha", 0.01))


@planted(
    "Pow", "(float[3] x) => (y) <float[1] c = {2}> { y = Pow(x, c) }", ("[1]", "[1,1]"), since=9
)
def square_as_product(g: Editor, y: Term, faulty: bool) -> Term:
    need(y[1].value.size == 1 and y[1].value.item() == 2 and y.is_float32)
    need(faulty or y[1].value.ndim <= y[0].rank)
    return g.op("Mul", y[0], y[0])
