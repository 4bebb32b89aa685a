"""The values that both models' tensors take on a few inputs."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.dry_run import examples_of
from onnx_conformance.oracle.inputs.spaces import Sample


class Examples:
    """Later samples are there for the branches that the first does not take. None runs unasked."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.samples = samples
        self.on = cache(self._on)

    def _on(self, runner: Runner, place: int) -> dict[str, Any]:
        return examples_of(runner, self.samples[place].feed)

    def place_with(self, runner: Runner, names: Collection[str]) -> int | None:
        """The first sample on which all these tensors have a value."""
        for place, sample in enumerate(self.samples):
            if all(it in sample.feed or it in self.on(runner, place) for it in names):
                return place
        return None

    def value(self, runner: Runner, name: str, place: int | None = None) -> Any:
        place = self.place_with(runner, [name]) if place is None else place
        if place is None:
            return None
        feed = self.samples[place].feed
        return feed[name] if name in feed else self.on(runner, place).get(name)
