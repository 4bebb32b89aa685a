"""From a variation's edits to valid models."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from onnx import ModelProto

from onnx_conformance.cases import Rejected
from onnx_conformance.cases.draft import Draft
from onnx_conformance.cases.preconditions import require_defined
from onnx_conformance.cases.text import with_inferred_outputs
from onnx_conformance.protos.editing import remove_unread

Edit = tuple[str, Callable[[], object]]
"""A label, such as `Gemm.alpha`, and what changes the draft there or raises `Rejected`."""


class Variant(NamedTuple):
    labels: Sequence[str]
    model: ModelProto


@dataclass(frozen=True)
class Variation:
    name: str
    edits: Callable[[Draft], Iterable[Edit]]
    combines: bool = True
    """Whether its edits can also be made all together."""
    is_spelling: bool = False
    """Whether the model computes what it did."""

    def applies_to(self, model: ModelProto) -> bool:
        return bool(self._choices(with_inferred_outputs(model)))

    def variants(self, model: ModelProto, seed: str = "") -> Iterator[Variant]:
        """With one edit at a time, with those of one operator, and with all."""
        source = with_inferred_outputs(model)
        for places in self._choices(source):
            with suppress(Rejected):
                yield self._edited(source, places, Random(f"{seed}{places}"))

    def together(self, model: ModelProto) -> Variant | None:
        """With all edits, or where they do not combine, with the last that fits."""
        source = with_inferred_outputs(model)
        for places in reversed(self._choices(source)):
            with suppress(Rejected):
                return self._edited(source, places, Random(0))
        return None

    def draw(self, model: ModelProto, random: Random) -> ModelProto:
        """One of the variants, or `Rejected`."""
        source = with_inferred_outputs(model)
        if not (choices := self._choices(source)):
            raise Rejected(f"{self.name} does not apply")
        return self._edited(source, random.choice(choices), random).model

    def edit(self, model: ModelProto) -> bool:
        """As a context."""
        if variant := self.together(model):
            model.CopyFrom(variant.model)
        return variant is not None

    def _choices(self, source: ModelProto) -> list[tuple[int, ...]]:
        labels = [label for label, _ in self.edits(Draft(source, Random(0)))]
        ops = [it.partition(".")[0] for it in labels]
        places = range(len(labels))
        choices: list[tuple[int, ...]] = [(it,) for it in places]
        if self.combines and labels:
            choices += [tuple(it for it in places if ops[it] == op) for op in ops]
            choices = [it for it in choices if len(it) < len(labels)] + [tuple(places)]
        return list(dict.fromkeys(choices))

    def _edited(self, source: ModelProto, places: Sequence[int], random: Random) -> Variant:
        draft = Draft(source, random)
        edits, labels = list(self.edits(draft)), []
        for label, edit in (edits[it] for it in places):
            try:
                edit()
                labels.append(label)
            except Rejected:
                if not self.combines:
                    raise
        if draft.model == source:
            raise Rejected("nothing changed")
        remove_unread(draft.graph, source.graph)
        try:
            model = draft.checked()
        except Rejected:
            model = draft.finished()
        result = Draft(model, random)
        for node in result.graph.node:
            require_defined(result, node)
        return Variant(labels, model)
