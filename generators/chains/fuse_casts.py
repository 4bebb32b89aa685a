"""Cast after Cast, and Casts around arithmetic.

A float never meets an integer type that cannot hold it: the specification leaves that undefined.
"""

from typing import Any

import numpy as np
from onnx import TensorProto, helper

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    Value,
    at_most,
    exactly,
    from_test_case,
    model,
    none_of,
    pattern,
)

from ._links import links

GONE = none_of("Cast")
ONE = at_most(Cast=1)
_ROOMY_TYPES = ("float64", "float32", "int64", "bool")


def code(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def declared(dtype: str) -> str:
    return {"float32": "float", "float64": "double"}.get(dtype, dtype)


def casts(source: str, *targets: str, offsets: Any = None, opset: int = 18) -> ModelSource:
    """`offsets` are added to x first, and carry it to where a type loses values."""
    steps = links(targets, source="x" if offsets is None else "far")
    body = "  ".join(f"{new} = Cast<to={code(to)}>({old})" for to, old, new in steps)
    signature = f"({declared(source)}[2,4] x) => (y)"
    if offsets is None:
        return model(f"{signature} {{ {body} }}", opset=opset)
    return model(
        f"{signature} {{ far = Add(x, c)  {body} }}", opset=opset, c=np.array(offsets, source)
    )


def in_float(node: str, dtype: str = "int64", **constants: Any) -> ModelSource:
    """Integers go to float for one node, which may read `a` and `b`, and come back."""
    is_binary = "b)" in node
    inputs = f"{dtype}[2,4] x, {dtype}[2,4] z" if is_binary else f"{dtype}[2,4] x"
    casts_in = "a = Cast<to=1>(x)  b = Cast<to=1>(z)" if is_binary else "a = Cast<to=1>(x)"
    body = f"{casts_in}  r = {node}  y = Cast<to={code(dtype)}>(r)"
    return model(f"({inputs}) => (y) {{ {body} }}", **constants)


def beyond(bits: int) -> list[int]:
    return [2**bits + 1, 3 * 2**bits + 3, -(2**bits) - 1, 5 * 2**bits + 2]


CASES = [
    Case("there_and_back_through_float64", casts("float32", "float64", "float32"), GONE),
    Case("to_its_own_type", casts("float32", "float32"), GONE, in_contexts=True),
    Case("there_and_back_through_int64", casts("int32", "int64", "int32"), GONE),
    Case("bool_through_float", casts("bool", "float32", "bool"), GONE),
    Case("widened_twice", casts("int8", "int32", "float32"), ONE),
    Case("widened_then_truncated", casts("float32", "float64", "int64"), ONE),
    Case("widened_then_wrapped", casts("int32", "int64", "uint8", offsets=beyond(8)), ONE),
    Case("widened_then_tested", casts("float32", "float64", "bool"), ONE),
    Case("three_in_a_row_in_opset_9", casts("int8", "int32", "float64", "float32", opset=9), ONE),
    Case("float_through_int", casts("float32", "int64", "float32")),
    Case("float_through_int_to_float64", casts("float32", "int32", "float64")),
    Case("float_through_int_to_bool", casts("float32", "int32", "bool")),
    Case("float_through_bool", casts("float32", "bool", "float32")),
    Case("int_through_bool", casts("int32", "bool", "int32")),
    Case("float_through_float16", casts("float32", "float16", "float32")),
    Case("float64_through_float", casts("float64", "float32", "float64")),
    Case("int64_through_int32", casts("int64", "int32", "int64", offsets=beyond(32))),
    Case("int32_through_int8", casts("int32", "int8", "int32", offsets=beyond(8))),
    Case("int32_through_float", casts("int32", "float32", "int32", offsets=beyond(26))),
    Case("int64_through_float64", casts("int64", "float64", "int64", offsets=beyond(55))),
    Case("signed_through_unsigned", casts("int32", "uint32", "int64", offsets=[-99, -1, 0, -999])),
    Case("signed_through_wider_unsigned", casts("int8", "uint16", "float32")),
    Case("unsigned_through_signed", casts("uint8", "int8", "int32", offsets=[0, 64, 128, 192])),
    Case(
        "bool_through_int_to_string",
        model("(bool[4] x) => (y) { t = Cast<to=6>(x)  y = Cast<to=8>(t) }"),
    ),
    Case(
        "float8_without_saturation",
        model(
            """(float[4] x) => (y) {
                far = Mul(x, c)  wide = Cast<to=11>(far)
                small = Cast<to=19, saturate=0>(wide)  y = Cast<to=1>(small)
            }""",
            c=[1e7, -1e7, 1e8, 1e9],
            opset=19,
        ),
    ),
    Case("integers_scaled_in_float", in_float("Mul(a, c)", c=2.5)),
    Case("integers_shifted_in_float", in_float("Sub(a, c)", "int32", c=0.5)),
    Case("integers_divided_in_float", in_float("Div(a, c)", c=1.5)),
    Case("integers_compared_in_float", in_float("Less(a, b)")),
    Case("integers_bounded_in_float_in_opset_11", in_float("Max(a, b)", opset=11)),
    Case(
        "integers_times_a_float_input",
        model("""(int64[4] x, float[4] scale) => (y) {
            a = Cast<to=1>(x)  r = Mul(scale, a)  y = Cast<to=7>(r)
        }"""),
    ),
    Case(
        "float_sum_of_integers_has_two_types",
        model("""(int32[4] x, int32[4] z) => (y, flag) {
            a = Cast<to=1>(x)  b = Cast<to=1>(z)  r = Add(a, b)
            y = Cast<to=6>(r)  flag = Cast<to=11>(r)
        }"""),
    ),
    Case(
        "constant_serves_integers_and_floats",
        model(
            """(int64[4] x, float[4] z) => (y, scaled) {
                a = Cast<to=1>(x)  r = Max(a, c)  y = Cast<to=7>(r)  scaled = Mul(z, c)
            }""",
            c=2.0,
        ),
    ),
    Case(
        "cast_like_a_float8_constant",
        model(
            """(float[4] x) => (y) {
                far = Mul(x, c)  small = CastLike<saturate=0>(far, like)  y = Cast<to=1>(small)
            }""",
            c=[1e7, -1e7, 1e8, 1e9],
            like=np.zeros(1, helper.tensor_dtype_to_np_dtype(TensorProto.FLOAT8E5M2)),
            opset=19,
        ),
    ),
    Case(
        "power_of_two_rounded_down",
        model(
            """(float[8] x) => (y) {
                size = Abs(x)  positive = Add(size, c)  wide = Cast<to=11>(positive)
                power = Cast<to=24, round_mode="down">(wide)  y = Cast<to=1>(power)
            }""",
            c=0.3,
            opset=24,
        ),
    ),
    from_test_case("test_case_12", exactly(Cast=3)),
    from_test_case("test_case_12_distinct", exactly(Cast=3)),
]


def defined_targets(x: Value, was_integer: bool) -> tuple[str, ...]:
    """Integers wrap, but a float must fit. One that was an integer may be too large for int32."""
    if x.dtype.kind != "f":
        return (*_ROOMY_TYPES, *_ROOMY_TYPES, "int32", "int16", "int8", "uint8", "uint32")
    return _ROOMY_TYPES if was_integer else (*_ROOMY_TYPES, "int32", "float16")


def cast(g: Sketch, x: Value, dtype: Any) -> Value:
    return g.op(
        "Cast", x, to=code(dtype), saturate=g.maybe(1) if g.has("Cast", "saturate") else None
    )


@pattern(
    excused={
        "Cast.saturate": "onnxruntime takes it only for float8, which has a named case",
        "Cast.round_mode": "it applies only to float8e8m0, which has a named case",
    }
)
def draw(g: Sketch) -> None:
    x = y = g.source(dtypes=(*NUMBERS, "int8", "uint8", "bool"))
    was_integer = False
    for _ in range(g.pick((2, 2, 3, 1))):
        was_integer |= y.dtype.kind in "iu"
        targets = defined_targets(y, was_integer)
        y = cast(g, y, x.dtype if x.dtype.name in targets and g.rarely(3) else g.pick(targets))
