"""A fuzzer's dictionary: the numbers and strings that some nodes mention, and those beside them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from math import isfinite
from random import Random
from typing import Any

import numpy as np
from onnx import AttributeProto, NodeProto, helper
from rstr.xeger import Xeger

from onnx_conformance import files
from onnx_conformance.oracle.execution.arrays import Array, DType, is_float, limits_of
from onnx_conformance.oracle.execution.dataflow import Dataflow
from onnx_conformance.oracle.operators import is_elementwise, operator_of

NEARNESS = 2**-10
"""A relative distance that is small, but which no rounding in 32 bits explains."""
FEW_ELEMENTS = 16
"""A larger constant is a weight, whose values mean something to an input only in their places."""
_MOST_VARIED = 24  # The entries that come first get neighbours; a long table's others do not.
_MATCHES_OF_A_PATTERN = 8
_WORDS = ("", "a", "A", "b", "the cat sat on the mat by a door", "The Dog", " é ", "0", "1", "-2.5")
# The ends of the narrower types, and where the narrower floats stop counting.
_POWERS_OF_TWO = (7, 8, 11, 15, 16, 24, 31, 32, 53)


@dataclass
class Dictionary:
    numbers: list[float] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    nodes: list[tuple[Dataflow, NodeProto]] = field(default_factory=list)
    _pools: dict[DType, Array] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        nodes: Iterable[tuple[Dataflow, NodeProto]],
        first: Iterable[Any] = (),
        last: Iterable[Any] = (),
    ) -> "Dictionary":
        nodes = list(nodes)
        entries = [*first, *(it for flow, node in nodes for it in _mentioned(node, flow)), *last]
        # A whole float does not stand for the integer, which may be a size.
        numbers = {(type(it), it): it for it in entries if not isinstance(it, str) and isfinite(it)}
        return cls(
            [*numbers.values()],
            [*dict.fromkeys(it for it in entries if isinstance(it, str))],
            nodes,
        )

    def tensors(self) -> Iterator[Array]:
        """The large constants that meet a tensor element by element."""
        for flow, node in self.nodes:
            if is_elementwise(node) and not flow.fixed.issuperset(node.input):
                values = map(flow.constant, node.input)
                yield from (it for it in values if it is not None and it.size > FEW_ELEMENTS)

    def pool(self, dtype: DType) -> Array:
        """Each entry, then its neighbours, halves and multiples, as far as the type holds them."""
        if dtype not in self._pools:
            if dtype.hasobject:
                self._pools[dtype] = np.array([*dict.fromkeys(self._strings())], object)
            else:
                least, most = map(float if is_float(dtype) else int, _ends(dtype))
                numbers = self._floats(dtype) if is_float(dtype) else map(int, self._integers())
                held = [it for it in dict.fromkeys(numbers) if least <= it <= most]
                self._pools[dtype] = np.array(held, dtype)
        return self._pools[dtype]

    def _floats(self, dtype: DType) -> Iterator[float]:
        yield from (*self.numbers, 0.0)
        step = nearness(dtype)
        for it in filter(None, self.numbers[:_MOST_VARIED]):
            yield from (it * (1 + step), it * (1 - step), -it, 2 * it, it / 2, 2 / it, -2 / it)
        ordered = sorted(self.numbers[:_MOST_VARIED])  # Two may bound a narrow band.
        yield from ((low + high) / 2 for low, high in pairwise(ordered))

    def _integers(self) -> Iterator[float]:
        yield from (*self.numbers, 0, 1, -1)
        for it in map(int, self.numbers[:_MOST_VARIED]):
            yield from (it + 1, it - 1, -it, 2 * it, it // 2)
        yield from (
            sign * 2**it + step for it in _POWERS_OF_TWO for sign, step in ((1, 1), (-1, -1))
        )

    def _strings(self) -> Iterator[str]:
        yield from (*self.words, *_WORDS)
        for it in self.words[:_MOST_VARIED]:
            yield from (
                it.upper(),
                it.lower(),
                it.title(),
                f"a{it}b",
                f"{it}a{it}{it}b c{it}",
                it.join("abcdefgh"),
            )
        yield from map(str, self.numbers[:_MOST_VARIED])


def nearness(dtype: DType) -> float:
    return NEARNESS if dtype.itemsize > 2 else float(NEARNESS**0.5)


def _ends(dtype: DType) -> tuple[Any, Any]:
    return (0, 1) if dtype.kind == "b" else (limits_of(dtype).min, limits_of(dtype).max)


def _mentioned(node: NodeProto, flow: Dataflow) -> Iterator[Any]:
    yield from operator_of(node).levels
    for value in map(flow.value, filter(None, node.input)):
        if value is not None and (value.size <= FEW_ELEMENTS or value.dtype.hasobject):
            yield from value.ravel().tolist()
    for attribute in node.attribute:
        if attribute.name == "pattern":
            yield from _matches(attribute.s.decode(errors="replace"))
        elif attribute.name != "to":
            yield from listed(attribute)


def _matches(pattern: str) -> Iterator[str]:
    with suppress(re.error):  # Python lacks some of RE2's syntax.
        generator = Xeger(Random(0))
        yield from (generator.xeger(pattern) for _ in range(_MATCHES_OF_A_PATTERN))


def listed(attribute: AttributeProto) -> list[Any]:
    """An attribute's numbers or strings, whether it holds one, a list or a tensor."""
    if attribute.HasField("t"):
        return list(files.tensor_array(attribute.t).ravel().tolist())
    value = helper.get_attribute_value(attribute)
    items = (
        it.decode(errors="replace") if isinstance(it, bytes) else it
        for it in (value if isinstance(value, list) else [value])
    )
    return [it for it in items if isinstance(it, int | float | str)]
