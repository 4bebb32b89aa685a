"""A sketch whose choices have names, so that each step from the plain form can be a case."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import ModelProto, helper

from onnx_conformance.cases import Sketch, Value, Weights
from onnx_conformance.cases.choices import Choose
from onnx_conformance.protos.schemas import NotInOpset

Option = TypeVar("Option")
Shape = tuple[int, ...]

END = np.iinfo(np.int64).max
"""What exporters write for a Slice that runs to the end."""
_CONTRIB = "com.microsoft"
_DOMAIN_VERSIONS = {_CONTRIB: 1, "ai.onnx.ml": 4}


class Symbol(int):
    """A size that inputs declare by name."""

    name: str


class Blueprint(Sketch):
    """The first option of every choice gives the plain form. Only draws vary `pick` and `flag`."""

    def __init__(self, choose: Choose, answers: Mapping[str, Any]) -> None:
        super().__init__(choose, opset=0)
        self.answers = dict(answers)
        self.offered: dict[str, Sequence[Any]] = {}
        self._by_content: dict[object, Value] = {}
        self.may_raise_rank = True
        """False where later nodes need the rank that a constant's broadcast would raise."""
        self.has_static_shapes = True
        """False where the values of the inputs decide a size."""

    def choice(self, name: str, *options: Option, rare: Sequence[Option] = ()) -> Option:
        """The same answer whenever it is asked. Each option is a case; `rare` ones are drawn."""
        self.offered.setdefault(name, options)
        if name not in self.answers:
            self.answers[name] = self.pick((*options, *rare))
        answer: Option = self.answers[name]
        return answer

    def strays(self, name: str) -> bool:
        return self.choice(name, False, True)

    def needs(self, opset: int) -> None:
        """Start again in a later opset, unless this one will do."""
        if self.opset < opset:
            raise NotInOpset(f"opset {opset} is needed")

    def floats(self) -> str:
        return self.choice("in", "float32", "float16", "float64")

    def symbol(self, name: str, size: int) -> int:
        """A size that is symbolic in one variant."""
        if not self.strays("symbolic"):
            return size
        symbol = Symbol(size)
        symbol.name = name
        return symbol

    def batched(self, shape: Shape) -> Shape:
        return (self.symbol("batch", shape[0]), *shape[1:]) if len(shape) > 1 else shape

    def input(
        self, shape: Sequence[int], dtype: DTypeLike = np.float32, dynamic: Sequence[int] = ()
    ) -> Value:
        value = super().input([int(size) for size in shape], dtype, dynamic)
        for size, dim in zip(shape, self.graph.input[-1].type.tensor_type.shape.dim, strict=True):
            if isinstance(size, Symbol):
                dim.dim_param = size.name
        return value

    def constant(self, values: ArrayLike | Weights, dtype: DTypeLike | None = None) -> Value:
        """Equal constants are one tensor, as exporters write them, but for a few draws."""
        if isinstance(values, Weights) or self.choice("copies_constants", False, rare=[True]):
            return super().constant(values, dtype)
        array = np.asarray(values, dtype)
        content = (array.dtype, array.shape, array.tobytes())
        if content not in self._by_content:
            self._by_content[content] = super().constant(array)
        return self._by_content[content]

    def contrib(
        self,
        op: str,
        *inputs: Value | None,
        like: Value,
        **attributes: Any,
    ) -> Value:
        """One of onnxruntime's operators, or DOMAIN.OP. Its result has the type of `like`."""
        domain, _, op = op.rpartition(".")
        names = ["" if it is None else it.name for it in inputs]
        node = helper.make_node(
            op, names, [self.fresh_name()], domain=domain or _CONTRIB, **attributes
        )
        return self.add_node(node, [(like.dtype, like.shape)])[0]

    def commuted(self, op: str, one: Value, other: Value) -> Value:
        """One case swaps the operands of all such nodes, and draws swap single ones."""
        is_swapped = self.strays("operands_swapped") != self.flag()
        return self.op(op, other, one) if is_swapped else self.op(op, one, other)

    def number(self, name: str, value: float, like: Value) -> Value:
        """A constant of a formula, which a pass must check for its value and for its shape."""
        rare = ("nearly", "negated", "one_element", "for_each_feature", "fed")
        kind = self.choice(name, "exact", "off", *["raises_rank"] * self.may_raise_rank, rare=rare)
        if kind == "fed":
            return self.input((), like.dtype)
        if kind == "for_each_feature":
            return self.constant(value * np.arange(1, 1 + (like.shape or (2,))[-1]), like.dtype)
        factor = {"off": 2, "nearly": 1.002, "negated": -1}.get(kind, 1)
        rank = {"raises_rank": like.rank + 1, "one_element": 1}.get(kind, 0)
        return self.constant(np.full([1] * rank, value * factor), like.dtype)

    def parameter(self, name: str, like: Value, axis: int = -1) -> Value:
        """A scale or a bias along an axis, or in another shape that broadcasts."""
        own = like.shape[axis:][:1] + (1,) * len(like.shape[axis:][1:])
        shapes = {
            "along_the_axis": own,
            "one_element": (1,),
            "across": (*like.shape[-2:-1], 1) if len(own) == 1 else like.shape[-1:],
            "raises_rank": (1,) * (like.rank + 1 - len(own)) + own,
            "fed": own,
            "scalar": (),
            "full": like.shape,
            "leading_ones": (1,) * (like.rank - len(own)) + own,
            "widens": tuple(3 if size == 1 else size for size in like.shape[-len(own) :]),
        }
        rare = ("fed", "scalar", "full", "leading_ones", "widens")
        growing = ["raises_rank"] * self.may_raise_rank
        kind = self.choice(name, "along_the_axis", "one_element", "across", *growing, rare=rare)
        return (self.input if kind == "fed" else self.weights)(shapes[kind], like.dtype)

    def cast(self, x: Value, dtype: DTypeLike) -> Value:
        return self.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def finish(self) -> None:
        """Many passes leave a graph's outputs alone, and so the plain form goes on for a node."""
        outputs = self.choice("outputs", "later", "last", "everywhere", rare=["last", "inner"] * 3)
        # onnxruntime returns only numpy's own types.
        readable = [it for it in self.results if it.dtype.isbuiltin == 1]
        if outputs == "later":
            for value in readable:
                if value.dtype.kind == "f" and value.name not in self._read:
                    self.op("Neg", value)
        elif outputs != "last" and readable:
            for value in readable if outputs == "everywhere" else [self.pick(readable)]:
                self.output(value)

    def model(self) -> ModelProto:
        self._constants = {name: it for name, it in self._constants.items() if name in self._read}
        built = super().model()
        for domain in sorted({node.domain for node in self.graph.node} - {""}):
            built.opset_import.append(helper.make_opsetid(domain, _DOMAIN_VERSIONS[domain]))
        if not self.has_static_shapes:
            for info in (*built.graph.value_info, *built.graph.output):
                for dim in info.type.tensor_type.shape.dim:
                    dim.Clear()
        return built


def typed(dtype: DTypeLike, *shape: int) -> Value:
    """The type of a result that onnx cannot infer."""
    return Value("", np.dtype(dtype), shape)
