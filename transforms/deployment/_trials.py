"""Runs a model at other sizes, to learn whether its axes can be freed, and which go together."""

from collections.abc import Collection, Mapping
from copy import deepcopy

from onnx import ModelProto

Place = tuple[str, int]
"""An input's name, and an axis."""


class Trials:
    """Sizes are doubled and tripled, so that they stay multiples of what strides need."""

    def __init__(self, original: ModelProto, freed: ModelProto, sizes: Mapping[Place, int]) -> None:
        self._freed = freed
        self._sizes = sizes
        # Nothing is learnt from a model that never runs here, such as one with custom operators.
        self._can_run = _why_unrunnable(original) is None

    def failure(self) -> str | None:
        return self._run(tripled=()) or self._run(tripled=self._sizes)

    def groups(self) -> list[list[Place]]:
        """The axes, with those together that are equal and that the model needs to stay so."""
        groups, left = [], list(self._sizes)
        while left:
            first = left[0]
            same_size = [it for it in left if self._sizes[it] == self._sizes[first]]
            same_axis = [it for it in same_size if it[1] == first[1]]
            group = [first]
            if len(same_size) > 1:
                pairs = ([first, other] for other in same_size[1:])
                tries = (group, same_axis, *pairs, same_size)
                group = next((it for it in tries if self._run(tripled=it) is None), group)
            groups.append(group)
            left = [place for place in left if place not in group]
        return groups

    def _run(self, tripled: Collection[Place]) -> str | None:
        if not self._can_run:
            return None
        resized = deepcopy(self._freed)
        inputs = {it.name: it.type.tensor_type.shape for it in resized.graph.input}
        for place, size in self._sizes.items():
            name, axis = place
            inputs[name].dim[axis].dim_value = max(size, 1) * (3 if place in tripled else 2)
        return _why_unrunnable(resized)


def _why_unrunnable(model: ModelProto) -> str | None:
    from onnx_conformance.oracle import why_unrunnable  # Every preset imports this module.

    return why_unrunnable(model)
