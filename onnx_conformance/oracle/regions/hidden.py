"""Inputs for whole models where the graph that runs is hidden, so that no region can be cut."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from onnx_conformance.oracle.budget import Effort
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.dictionary import Dictionary
from onnx_conformance.oracle.inputs.probes import Probe
from onnx_conformance.oracle.inputs.search import Focus, Search
from onnx_conformance.oracle.inputs.spaces import ModelSpace, TooLarge, Trial
from onnx_conformance.oracle.operators import Behaviour
from onnx_conformance.oracle.regions.whole import WholeModels

_MOST_SYMBOLS = 4  # Each gets a search of its own.
_BYTES_FOR_LENGTHS = 1e9  # All the tensors of MiniLM at its 512 tokens fit.
_USUAL_LENGTHS, _LONGEST = (256, 2048), 2**14  # Where bfloat16 and float16 stop counting.


def inputs_for_all(
    whole: WholeModels, sides: Sequence[Runner], for_a_case: Effort
) -> Iterator[Trial]:
    """A case of the suite is made to show its fault. A user's model gets its whole dictionary."""
    focus = Focus([(it, node) for it in sides for node in it.flow.nodes])
    if not whole.settings.locate:
        yield from whole.inputs_for(focus, for_a_case)
        return
    focus.behaviour = max(focus.behaviour, Behaviour.STEPS)  # What cannot be seen may step.
    yield from whole.inputs_for(focus, Effort.WITNESS)
    space, planner = whole.space, whole.space.planner
    symbols = sorted(planner.symbols, key=lambda it: it in planner.batches)[:_MOST_SYMBOLS]
    usual = space.most_bytes
    for symbol in () if whole.settings.feeds else symbols:
        space.most_bytes = usual if symbol in planner.batches else max(usual, _BYTES_FOR_LENGTHS)
        probes = (_past(space, symbol, it) for it in _lengths(focus.dictionary))
        yield from Search(space, space.start, [], Effort.WITNESS)(probes)


def _lengths(dictionary: Dictionary) -> list[int]:
    """The largest that is mentioned between each two powers of two; it is past the others too."""
    numbers = (abs(it) for it in (*dictionary.numbers, *_USUAL_LENGTHS) if isinstance(it, int))
    return [*{it.bit_length(): it for it in sorted(numbers) if 1 < it <= _LONGEST}.values()]


def _past(space: ModelSpace, symbol: str, length: int) -> Probe:
    """Or else at that length, where a table of positions ends."""
    for size in (length + 3, length):
        with suppress(TooLarge):
            yield from filter(None, [space.with_size(space.start, symbol, size)])
