"""Makes one value for each of a model's inputs, at given sizes and in a given style."""

from collections.abc import Sequence
from functools import partial
from math import prod

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from onnx_conformance import files
from onnx_conformance.errors import UsageError
from onnx_conformance.files.limits import MAX_TOTAL_INPUT_BYTES, readable_size
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.roles import FLOATS, Kind, role_of
from onnx_conformance.oracle.inputs.sizes import SizePlanner, Sizes
from onnx_conformance.oracle.inputs.values import Caution, Draw, Style, draw_value
from onnx_conformance.oracle.settings import Feed, Settings
from onnx_conformance.protos.declarations import dimensions, fed_inputs, innermost

_MOST_GUESSED_ELEMENTS = 2**22
_HEAVY_FACTOR = 4  # A real decoder's cache is large at a few hundred tokens.
_GUESSED_SHAPES = ((2, 3), (3,), (2, 3, 4, 5), (2, 3, 4))  # For an unknown rank, by caution.

rng = np.random.RandomState()  # Seeding this one costs a tenth of making another.


class Feeds:
    def __init__(self, original: Runner, settings: Settings) -> None:
        self._original = original
        self._given_shapes = {**settings.input_shapes, **settings.interface.pinned}
        self.inputs = fed_inputs(original.inlined.graph)
        self.roles = {
            value.name: role_of(value.name, original.flow, _element_type(value))
            for value in self.inputs
        }
        self.turn = 0
        self.supplied: Feed = {}
        self.planner = self._plan({})
        integers = any(_element_type(value) not in FLOATS for value in self.inputs)
        unranked = any(dimensions(value.type) is None for value in self.inputs)
        counts = any(role.kind is not Kind.DATA for role in self.roles.values())
        self.cautions = list(Caution) if integers or unranked or counts else [Caution.NONE]

    def _plan(self, shapes: dict[str, Sequence[int]]) -> SizePlanner:
        return SizePlanner(self.inputs, self._given_shapes | shapes, self._original.flow)

    def supply(self, feed: Feed) -> None:
        """Use these values from now on, and generate only the others."""
        known = [value.name for value in self._original.model.graph.input]
        if unknown := [name for name in feed if name not in known]:
            raise UsageError(f"no input is named {unknown[0]!r}; there are {', '.join(known)}")
        self.supplied = {
            name: np.asarray(value) if isinstance(value, np.generic) else value
            for name, value in feed.items()
        }
        shapes = {n: v.shape for n, v in feed.items() if n in self.roles and hasattr(v, "shape")}
        self.planner = self._plan(shapes)

    def is_dynamic(self, name: str) -> bool:
        """Whether a caller may choose the input's shape, whatever was given this time."""
        dims = next(dimensions(value.type) for value in self.inputs if value.name == name)
        return dims is None or not all(isinstance(dim, int) for dim in dims)

    def make(self, sizes: Sizes, style: Style, caution: Caution) -> Feed | None:
        """None where the sizes, which are guesses, would make the inputs needlessly large."""
        shapes = self._shapes(sizes, caution)
        most = _MOST_GUESSED_ELEMENTS * (_HEAVY_FACTOR if self._original.is_heavy else 1)
        if sum(map(prod, shapes.values())) > most:
            least = self._shapes(dict.fromkeys(sizes, 1), caution)
            self._enforce_limits(least)
            if shapes != least:
                return None
        longest = max((shape[1] for shape in shapes.values() if len(shape) > 1), default=1) or 1
        size_of = partial(self.planner.size, sizes=sizes)
        feed = dict(self.supplied)
        for position, value in enumerate(self.inputs):
            if value.name not in feed:
                draw = Draw(rng, style, caution, self.turn, position, longest, size_of)
                role = self.roles[value.name]
                feed[value.name] = draw_value(value.type, shapes[value.name], role, draw)
        return feed

    def _shapes(self, sizes: Sizes, caution: Caution) -> dict[str, tuple[int, ...]]:
        shapes = {name: self.planner.shape(name, sizes) for name in self.roles}
        return {n: _GUESSED_SHAPES[caution] if s is None else s for n, s in shapes.items()}

    def _enforce_limits(self, shapes: dict[str, tuple[int, ...]]) -> None:
        total = 0
        for value in self.inputs:
            itemsize = helper.tensor_dtype_to_np_dtype(_element_type(value)).itemsize
            size = prod(shapes[value.name]) * itemsize
            total += size
            if size > files.MAX_INPUT_BYTES or total > MAX_TOTAL_INPUT_BYTES:
                one, every = map(readable_size, (files.MAX_INPUT_BYTES, MAX_TOTAL_INPUT_BYTES))
                raise UsageError(
                    f"input {value.name!r} is too large: {list(shapes[value.name])} takes "
                    f"{readable_size(size)}; the limit is {one} for one input and {every} for all"
                )


def _element_type(value: ValueInfoProto) -> int:
    return innermost(value.type).tensor_type.elem_type or TensorProto.FLOAT
