"""The text of docs/findings.md, from the causes that `benchmarks.standing` last confirmed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from benchmarks.standing.causes import PAGE, Label, read_confirmed, read_labels
from onnx_conformance.optimizers import KNOWN_OPTIMIZERS
from onnx_conformance.results import Result, Run
from onnx_conformance.results.wording import ALWAYS_ON
from onnx_conformance.runtimes.origin import TRANSFORMATION
from onnx_conformance.runtimes.spec import KNOWN_RUNTIMES

_INTRODUCTION = """\
# Findings

The known optimizers, in their [default settings](optimizers.md), show {distinct} distinct causes \
of faults. {hunted} of these came from [hunts](hunt.md), and the others from the suite's cases. \
A cause is one mistake, and counts once however many optimizers share it. \
Causes are model-labelled, and findings that have no label are not counted.

The counts are no ranking: the cases lean towards corners, and an optimizer that rewrites more has \
more to get wrong. Only some faults in `spellings`, `company` and `identities` have labels, and \
the converters' and quantizers' other settings were run on samples of the suite.{unlisted}
"""
_RUNTIMES = """\
## Runtimes

The [runtimes](runtimes.md) show {count} more causes, also model-labelled. Each links to its \
smallest model, and is confirmed by a script that needs only the runtime and onnx.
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
    runs = [read_confirmed(name) for name in KNOWN_OPTIMIZERS]
    listed = _listed(runs)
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
    return "\n".join([introduction, totals, *sections, *_runtime_parts(), _METHOD])


def _listed(runs: Iterable[Run]) -> dict[str, list[Listed]]:
    labels = {(it.optimizer, it.name): it for it in read_labels()}
    return {
        run.label: [
            Listed(labels[key], row)
            for row in run.results
            if (key := (run.spec, row.case)) in labels
        ]
        for run in runs
        if run.results
    }


def _runtime_parts() -> Iterator[str]:
    listed = _listed(map(read_confirmed, KNOWN_RUNTIMES))
    yield _RUNTIMES.format(count=sum(map(len, listed.values())))
    totals = (
        (*_totals(name, causes)[:3], sum(it.row.origin == TRANSFORMATION for it in causes))
        for name, causes in listed.items()
    )
    yield _table(("runtime", "causes", "silent wrong values", "in transformations"), totals)
    for name, causes in listed.items():
        rows = sorted(((it.row.origin, *_cells(it)[1:]) for it in causes), key=str)
        yield f"### {name}\n\n" + _table(("origin", "verdict", "cause"), rows)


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
