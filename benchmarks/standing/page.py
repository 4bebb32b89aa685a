"""docs/findings.md."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx

from benchmarks.standing.causes import Label
from onnx_conformance.gate import Result, Run

_INTRODUCTION = """\
# Findings

Made by `python -m benchmarks.standing docs/findings.md`, which runs the default suite on each
optimizer with its [default settings](optimizers.md), under onnx {onnx} and onnxruntime {runtime}.

The suite's cases lean towards corners, and one cause can fail hundreds of them, so the count of
faulty cases is no failure rate on real models. An optimizer that rewrites more has more to get
wrong, and the expected rewrites include lowerings that none of them sets out to do.
"""
_METHOD = """\
A cause is one mistake in an optimizer. Causes are model-labelled, in `benchmarks/causes/`, and each
names a case that shows it; the other faulty cases are not labelled. A cause is listed only if that
case failed in this run and its standalone reproducer failed too.

To rule out onnxruntime's kernels, each `values` and `shape` fault was also run in
`onnx.reference`. It tells the two models apart in {agreed} of {checked}, cannot run {unrun}, and
sees no difference in {disagreed}.
"""


@dataclass(frozen=True)
class Finding:
    label: Label
    result: Result
    folder: Path


def render(
    runs: Mapping[str, Run], findings: Sequence[Finding], second_opinions: Sequence[bool | None]
) -> str:
    by_cause: dict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda it: (it.label.transform, it.label.cause)):
        by_cause[finding.label.cause].append(finding)
    versions = {"onnx": onnx.__version__, "runtime": runs["onnxruntime"].version}
    method = _METHOD.format(
        checked=len(second_opinions),
        agreed=second_opinions.count(True),
        unrun=second_opinions.count(None),
        disagreed=second_opinions.count(False),
    )
    lines = [
        _INTRODUCTION.format(**versions),
        "| optimizer | cases | rewrites applied | faulty cases | undecided | causes |",
        "|---|---|---|---|---|---|",
        *(_totals(run, findings) for run in runs.values()),
        "",
        f"## {len(by_cause)} distinct causes",
        "",
        method,
        *(_section(cause, shown) for cause, shown in by_cause.items()),
    ]
    return "\n".join(lines)


def _totals(run: Run, findings: Sequence[Finding]) -> str:
    structures = [result.structure for result in run.results if result.structure]
    applied = sum(it.structure == "applied" and it.verdict == "equal" for it in run.results)
    cells = (
        run.label,
        len(run.results),
        f"{applied} of {len(structures)}",
        sum(result.is_fault for result in run.results),
        sum(result.verdict == "undecided" for result in run.results),
        sum(finding.label.optimizer == run.spec for finding in findings),
    )
    return f"| {' | '.join(map(str, cells))} |"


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
