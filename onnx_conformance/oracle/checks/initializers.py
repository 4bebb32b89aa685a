"""An initializer that stays listed as an input is a default: another value must count."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

from onnx_conformance import files
from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.declarations import listed_initializers
from onnx_conformance.protos.editing import remove_named


def check(comparison: Comparison, judge: Callable[[Comparison], Verdict]) -> Verdict | None:
    """Both models are judged again, with such inputs as ordinary ones."""
    original, candidate = comparison.original, comparison.candidate
    names = listed_initializers(original.model.graph) & listed_initializers(candidate.model.graph)
    stored = [
        {it.name: it for it in side.model.graph.initializer if it.name in names}
        for side in (original, candidate)
    ]
    # One whose type a policy let change cannot be fed to both.
    names = {
        name
        for name, it in stored[0].items()
        if name in stored[1] and it.data_type == stored[1][name].data_type
    }
    if not names or original.same_as(candidate) or candidate.is_served:
        return None
    before, after = (_without_defaults(it, names) for it in (original, candidate))
    defaults = {name: files.tensor_array(it) for name, it in stored[0].items() if name in names}
    verdict = judge(Comparison(before, after, replace(comparison.settings, locate=False), defaults))
    if verdict:
        return None
    readers = [
        {name: len(it.flow.readers[name]) for name in defaults} for it in (original, candidate)
    ]
    altered = [
        it for it in defaults if readers[0][it] != readers[1][it] or stored[0][it] != stored[1][it]
    ]
    subject = (
        f"input {(altered or list(defaults))[0]}" if altered or len(defaults) == 1 else "an input"
    )
    if not verdict.is_fault:
        return Verdict("undecided", f"where {subject} overrides its initializer, {verdict.detail}")
    detail = f"{subject} no longer overrides its initializer: {verdict.detail}"
    return Verdict("interface", detail, inputs=verdict.inputs)


def _without_defaults(runner: Runner, names: set[str]) -> Runner:
    model = deepcopy(runner.model)
    remove_named(model.graph.initializer, names)
    return runner.with_model(model)
