"""docs/findings.md."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx

from benchmarks.standing.causes import Label
from benchmarks.standing.runs import Standing
from benchmarks.standing.second_runtime import Opinion
from onnx_conformance.hunting.search import HUNT
from onnx_conformance.results import Result

_INTRODUCTION = """\
# Findings

Made by `python -m benchmarks.standing docs/findings.md`, under onnx {onnx} and onnxruntime
{runtime}. For each optimizer, with its [default settings](optimizers.md), it runs the default
suite and a ten-minute [hunt](commands.md#hunt) on one core.

The suite's cases lean towards corners, and one cause can fail hundreds of them, so the count of
faulty cases is no failure rate on real models. An optimizer that rewrites more has more to get
wrong, and the expected rewrites include lowerings that none of them sets out to do.
"""
_COLUMNS = (
    *("optimizer", "cases", "rewrites applied", "faulty cases", "undecided"),
    *("hunted graphs", "hunt's findings", "causes"),
)
_CONFIRMING = """\
## How the faults are confirmed

Of the {faults} faulty cases and findings, {confirmed} also fail in their standalone `repro.py`,
within five tries.

To rule out onnxruntime's kernels, each of the {compared} `values` and `shape` faults is also run in
`onnx.reference`. Its grouped ConvTranspose and its old Softmax, LogSoftmax, Hardmax and
BatchNormalization are wrong, so those come from the specification. It sees the same difference
where its own is at least half of onnxruntime's. Its MaxPool, which misplaces pads, is left as it
is; the command prints each fault on which it does not agree.

| `onnx.reference` | faults |
|---|---|
{opinions}
"""
_CAUSES = """\
## {count} distinct causes

A cause is one mistake in an optimizer; {hunted} of them are shown here by a hunt. Causes are
model-labelled, in `benchmarks/causes/`, and each names a case that shows it; the other faults are
not labelled. A cause is listed only if that case and its reproducer failed in this run.
"""


@dataclass(frozen=True)
class Finding:
    label: Label
    result: Result
    folder: Path


def render(
    standings: Sequence[Standing],
    findings: Sequence[Finding],
    unconfirmed: Sequence[Result],
    opinions: Counter[Opinion],
) -> str:
    by_cause: dict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda it: (it.label.transform, it.label.cause)):
        by_cause[finding.label.cause].append(finding)
    hunted = sum(all(it.label.transform == HUNT for it in shown) for shown in by_cause.values())
    runtime = next(it.suite.version for it in standings if it.suite.spec == "onnxruntime")
    faults = sum(len(it.faults) for it in standings)
    lines = [
        _INTRODUCTION.format(onnx=onnx.__version__, runtime=runtime),
        _row(_COLUMNS),
        _row(["---"] * len(_COLUMNS)),
        *(_totals(standing, findings) for standing in standings),
        "",
        _CONFIRMING.format(
            faults=faults,
            confirmed=faults - len(unconfirmed),
            compared=opinions.total(),
            opinions="\n".join(_row([it, opinions[it]]) for it in Opinion),
        ),
        _CAUSES.format(count=len(by_cause), hunted=hunted),
        *(_section(cause, shown) for cause, shown in by_cause.items()),
    ]
    return "\n".join(lines)


def _row(cells: Sequence[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _totals(standing: Standing, findings: Sequence[Finding]) -> str:
    run = standing.suite
    structures = [result.structure for result in run.results if result.structure]
    applied = sum(it.structure == "applied" and it.verdict == "equal" for it in run.results)
    cells = (
        run.label,
        len(run.results),
        f"{applied} of {len(structures)}",
        sum(result.is_fault for result in run.results),
        sum(result.verdict == "undecided" for result in run.results),
        standing.hunted_graphs,
        len(standing.hunt.results),
        sum(finding.label.optimizer == run.spec for finding in findings),
    )
    return _row(cells)


def _section(cause: str, findings: Sequence[Finding]) -> str:
    models = {it: onnx.load(it.folder / "before.onnx") for it in findings}
    smallest = min(findings, key=lambda it: models[it].ByteSize())
    del models[smallest].graph.value_info[:]
    who = ", ".join(f"{it.label.optimizer} ({it.result.verdict})" for it in findings)
    label, detail = smallest.label, (smallest.result.detail or "").partition("\n")[0]
    escaped = cause.replace("&", "&amp;").replace("<", "&lt;")
    return (
        f"<details><summary><b>{escaped}</b>: {who}</summary>\n\n```text\n"
        f"{label.transform} / {label.case} ({label.optimizer})\n{detail[:300].rstrip()}\n\n"
        f"{onnx.printer.to_text(models[smallest]).strip()}\n```\n\n</details>\n"
    )
