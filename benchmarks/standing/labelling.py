"""The findings of a run that no label accounts for, and new labels for them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from benchmarks.standing.causes import (
    SUBJECTS,
    Label,
    append_label,
    every_label,
    read_confirmed,
    read_labels,
)
from benchmarks.standing.confirming import Unconfirmed, open_subject, store_model
from onnx_conformance.cases import Case
from onnx_conformance.errors import UsageError
from onnx_conformance.files import load_model
from onnx_conformance.results import read_results
from onnx_conformance.results.findings import counted, finding_lines, findings_of


def unlabelled(results: Path) -> Iterator[str]:
    """A finding is labelled where a label names one of its cases, or by its cause in triage."""
    run = read_results(results)
    cases = {(it.transform, it.case) for it in every_label() if it.optimizer == run.spec}
    wording = _wording_by_cause()
    findings = findings_of(run.results)
    new = [
        it
        for it in findings
        if run.spec not in wording.get(it.cause, {}) and cases.isdisjoint(r.key for r in it.rows)
    ]
    yield f"{results}: {len(new)} of {counted(len(findings), 'finding')} unlabelled ({run.label})"
    for number, finding in enumerate(new, start=1):
        brief = replace(finding, rows=(replace(finding.example, command=None, reproducer=None),))
        yield from finding_lines(number, brief, "/".join(finding.example.key))
        for optimizer, words in wording.get(finding.cause, {}).items():
            yield f"   in {optimizer}, this is labelled: {words}"


def add_labels(results: Path, causes: Mapping[str, str]) -> Iterator[str]:
    """`causes` go by `TRANSFORM/CASE`. Words that the optimizer has already add no new cause."""
    run = read_results(results)
    if run.spec not in SUBJECTS:
        raise UsageError(f"{results}: {run.spec} is not a known optimizer or runtime")
    rows = {"/".join(it.key): it for it in run.results if it.reproducer}
    if unknown := sorted(causes.keys() - rows):
        raise UsageError(f"{results}: no row with a reproducer is named {', '.join(unknown)}")
    with open_subject(run.spec) as optimizer:
        for name, cause in causes.items():
            row = rows[name]
            label = Label(run.spec, *row.key, row.verdict, " ".join(cause.split()))
            try:
                if label.model_path is None:
                    model = load_model(Path(row.reproducer or "", "before.onnx"))
                    store_model(label, optimizer, Case(row.case, model))
            except Unconfirmed as reason:
                yield f"{name} was not labelled: {reason}"
            else:
                append_label(label)
                yield f"{name}: {label.model_path}"


def _wording_by_cause() -> dict[str | None, dict[str, str]]:
    """For each of triage's causes, the words of its label in each optimizer."""
    words = {it.name: it.cause for it in read_labels()}
    wording: dict[str | None, dict[str, str]] = {}
    for optimizer in SUBJECTS:
        for row in read_confirmed(optimizer).results:
            if row.case in words:
                wording.setdefault(row.cause, {})[optimizer] = words[row.case]
    return wording
