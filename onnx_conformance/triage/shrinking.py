"""Cuts a model down for as long as it keeps its fault."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from time import monotonic
from zlib import crc32

from onnx import ModelProto

from onnx_conformance.errors import UsageError
from onnx_conformance.oracle.settings import Feed
from onnx_conformance.protos.editing import remove_unread
from onnx_conformance.results.judgement import Judgement
from onnx_conformance.triage.changes import changes, passes_checker
from onnx_conformance.triage.cutting import Cutter
from onnx_conformance.triage.reductions import REDUCTIONS

# Since the last step that kept the fault. A model of 40 nodes has about 300 reductions.
_MOST_TRIES = 300
_MOST_SECONDS = 30  # Only a large model, a very slow optimizer or a hang gets this far.
_LONGEST_HANG_SHRUNK = 5  # Each step that keeps a hang waits for the time limit.
_MOST_SUSPECTS = 8


def shrinking(fault: Judgement, keeps_fault: Callable[[Judgement], bool]) -> Iterator[Judgement]:
    """The fault on ever smaller models, under the same passes.

    Unless a limit is reached, the last is 1-minimal: no single reduction keeps the fault.
    """
    if fault.verdict == "timeout" and fault.optimizer.time_limit(0) > _LONGEST_HANG_SHRUNK:
        return
    deadline = monotonic() + _MOST_SECONDS
    is_checked = passes_checker(fault.before)
    seen, judged = {crc32(fault.before.SerializeToString())}, 0

    def first_faulty(models: Iterator[ModelProto]) -> Judgement | None:
        nonlocal judged, deadline
        for model in models:
            if judged == _MOST_TRIES or monotonic() > deadline:
                break
            remove_unread(model.graph, fault.before.graph)  # An unread input is a case of its own.
            if (checksum := crc32(model.SerializeToString())) in seen:
                continue
            seen.add(checksum)
            if model.graph.output and (not is_checked or passes_checker(model)):
                judged += 1
                # The case's options or adapters may name what was cut away.
                with suppress(UsageError):
                    judgement = fault.again(model, fault.passes, _witness_for(model, fault))
                    if keeps_fault(judgement):
                        judged, deadline = 0, monotonic() + _MOST_SECONDS
                        return judgement
        return None

    start = None
    while start is not fault:
        start = fault
        while smaller := first_faulty(_suspected_parts(fault)):
            yield (fault := smaller)
        for reduction in REDUCTIONS:
            while smaller := first_faulty(reduction(fault.before)):
                yield (fault := smaller)


def _witness_for(model: ModelProto, fault: Judgement) -> Feed | None:
    """A runtime's fault often needs its very input, and a model with fewer inputs draws others."""
    old, feed = fault.before.graph.input, fault.verdict.inputs or {}
    if not fault.is_of_a_runtime or any(it not in old for it in model.graph.input):
        return None
    return {it.name: feed[it.name] for it in model.graph.input if it.name in feed}


def _suspected_parts(fault: Judgement) -> Iterator[ModelProto]:
    """Each part that was changed on the way to a wrong output, and then all of that way."""
    cutter = Cutter(fault.before)
    operators = set(cutter.operators)
    wrong = [it.output for it in fault.verdict.wrong_elements[:1]]
    suspects = cutter.index.ancestors(wrong) & operators or operators
    changed = [] if fault.after is None else changes(fault.before, fault.after)
    parts = [part for it in changed if (part := suspects.intersection(it.nodes))][:_MOST_SUSPECTS]
    if (
        fault.is_of_a_runtime
        and (at := cutter.index.producers.get(fault.verdict.first_difference or "")) is not None
    ):
        parts, suspects = [{at}], cutter.index.ancestors(cutter.written_by([at])) & operators
    wider = [*map(cutter.with_producers, parts), *map(cutter.with_neighbours, parts)]
    for part in (*parts, *wider, suspects):
        if part != operators:
            yield cutter.part(part)
