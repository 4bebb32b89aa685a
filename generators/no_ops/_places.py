"""Where a no-op stands. Most optimizers leave one alone if it touches the graph's interface."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import DTypeLike

from onnx_conformance.cases import Case, ModelSource, Sketch, Value, at_most, model


def inside(
    step: str, x: str = "float[3,3]", fed: str = "", y: str = "", **constants: Any
) -> ModelSource:
    """`step`, which computes `u` from `t`, between two other nodes. `fed` declares more inputs."""
    op = "Not" if x.startswith("bool") else "Neg"
    inputs = ", ".join(filter(None, [f"{x} x", fed]))
    return model(f"({inputs}) => ({y} y) {{ t = {op}(x)  {step}  y = {op}(u) }}", **constants)


def places(op: str, call: str, dims: str = "3,3", **constants: Any) -> list[Case]:
    """A no-op wherever removing it puts a name at risk. `call` has `{}` for its input."""
    tensor = f"float[{dims}]"
    of_x, of_t, of_u = (op + call.format(name) for name in "xtu")

    def case(name: str, outputs: str, body: str, fed: str = "") -> Case:
        declared = ", ".join(f"{tensor} {output}" for output in outputs.split())
        text = f"({tensor} x{fed}) => ({declared}) {{ {body} }}"
        others = body.count(f"= {op}") - sum(body.count(it) for it in (of_x, of_t, of_u))
        return Case(name, model(text, **constants), at_most(**{op: others}))

    branch = "{0}_branch = {0}_body () => ({1} {0}_result) {{ {0}_result = {2} }}"
    then, otherwise = branch.format("then", tensor, of_t), branch.format("else", tensor, "Abs(t)")
    halves = "w = Concat<axis=0>(n, x)  v, t = Split<axis=0, num_outputs=2>(w)"
    return [
        case("from_input_to_output", "y", f"y = {of_x}"),
        case("from_output_to_output", "t y", f"t = Neg(x)  y = {of_t}"),
        case("two_outputs_of_one_tensor", "y z", f"t = Neg(x)  y = {of_t}  z = {of_t}"),
        case("output_is_read_again", "u y", f"t = Neg(x)  u = {of_t}  y = Add(u, t)"),
        case("twice_in_a_row", "y", f"t = Neg(x)  u = {of_t}  y = {of_u}"),
        case("after_a_second_output", "v y", f"n = Neg(x)  {halves}  y = {of_t}"),
        case("whole_branch", "y", f"t = Neg(x)  y = If<{then}, {otherwise}>(flag)", ", bool flag"),
    ]


def constant_or_input(g: Sketch, shape: Sequence[int], dtype: DTypeLike) -> Value:
    return g.input(shape, dtype) if g.flag() else g.weights(shape, dtype)


def draw_inside(g: Sketch, x: Value, step: Callable[[Sketch, Value], Value]) -> None:
    """`step` on `x`, with or without a node on either side."""

    def pad(value: Value) -> Value:
        return value if g.rarely(4) else g.op("Not" if value.dtype == bool else "Neg", value)

    pad(step(g, pad(x)))
