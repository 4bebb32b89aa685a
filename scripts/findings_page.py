"""The text of docs/findings.md, from the causes that `benchmarks.standing` last confirmed."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from benchmarks.standing.causes import PAGE, Label, read_confirmed, read_labels
from onnx_conformance.optimizers import KNOWN_OPTIMIZERS
from onnx_conformance.results import Result
from onnx_conformance.results.wording import ALWAYS_ON

_INTRODUCTION = """\
# Findings

The known optimizers, in their [default settings](optimizers.md), show {distinct} distinct causes \
of faults. {hunted} of these came from [hunts](hunt.md), and the others from the suite's cases. \
A cause is one mistake, and counts once however many optimizers share it. \
Causes are model-labelled, and findings that have no label are not counted.

The counts are no ranking: the cases lean towards corners, and an optimizer that rewrites more has \
more to get wrong.{unlisted}
"""
_METHOD = """\
## Method

Each cause links to a small model, and its pass is found by [triage](triage.md). A model is protobuf text where ONNX text \
cannot hold it. A cause is listed only if its model gives a fault, its standalone `repro.py` fails \
within five tries, and `onnx.reference` does not side with the optimizer. The script runs with this \
package hidden from it, except for the lossy converters, whose values only the oracle can judge.

`a + b` takes both passes, and a dash means that no pass could be named.

| `python -m benchmarks.standing` | does |
|---|---|
| `confirm` | runs the causes that the installed version of their optimizer has not confirmed, or with `--again` all of them. It writes their reproducers to `build/standing/`, and this page. Those that no longer show are left out and printed, and it exits with 1 |
| `unlabelled RESULTS...` | prints the findings of `test` or `hunt` that match no label, by case or by triage's cause |
| `label RESULTS 'TRANSFORM/CASE=CAUSE'...` | adds labels to `benchmarks/causes/`, and stores their models. The run needs `--artifacts`. The words of an existing cause mark a finding as another face of it |
"""  # noqa: E501


class Listed(NamedTuple):
    label: Label
    row: Result


def render() -> str:
    labels = {(it.optimizer, it.name): it for it in read_labels()}
    runs = [read_confirmed(name) for name in KNOWN_OPTIMIZERS]
    listed = {
        run.label: [
            Listed(labels[key], row)
            for row in run.results
            if (key := (run.spec, row.case)) in labels
        ]
        for run in runs
        if run.results
    }
    every = [it.label for causes in listed.values() for it in causes]
    distinct = {it.name for it in every}
    others = ", ".join(run.spec for run in runs if not run.results)
    introduction = _INTRODUCTION.format(
        distinct=len(distinct),
        hunted=len(distinct - {it.name for it in every if not it.is_hunted}),
        unlisted=others and f" No cause is listed for {others}.",
    )
    titles = ("optimizer", "causes", "silent wrong values", "from hunts")
    totals = _table(titles, (_totals(*item) for item in listed.items()))
    sections = [_section(*item) for item in listed.items()]
    return "\n".join([introduction, totals, *sections, _METHOD])


def _totals(optimizer: str, causes: Sequence[Listed]) -> Sequence[object]:
    silent = sum(it.row.verdict == "values" for it in causes)
    return optimizer, len(causes), silent, sum(it.label.is_hunted for it in causes)


def _section(optimizer: str, causes: Sequence[Listed]) -> str:
    ordered = sorted(causes, key=lambda it: (it.row.guilty_pass or "", it.label.name))
    return f"## {optimizer}\n\n" + _table(("pass", "verdict", "cause"), map(_cells, ordered))


def _cells(cause: Listed) -> Sequence[str]:
    label, row = cause
    assert label.model_path is not None
    link = f"[{label.cause}]({label.model_path.relative_to(PAGE.parent).as_posix()})"
    words = {None: "–", ALWAYS_ON: "with every pass off"}
    guilty = words.get(row.guilty_pass, f"`{row.guilty_pass}`")
    return guilty, row.verdict, link + (" (hunt)" if label.is_hunted else "")


def _table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [titles, ["---"] * len(titles), *rows]
    return "".join(f"| {' | '.join(map(str, cells))} |\n" for cells in lines)
