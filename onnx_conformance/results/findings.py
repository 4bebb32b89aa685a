"""Faulty rows, grouped by cause into a list of things to fix."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from onnx_conformance.results.listing import listing
from onnx_conformance.results.result import Result, one_per_case
from onnx_conformance.results.terminal import printable
from onnx_conformance.results.wording import ALWAYS_ON, VERDICT_WORDS, behind_lines, worst_verdict

# What does harm unnoticed comes before what stops a pipeline.
_URGENCY = ("values", "dtype", "shape", "interface", "invalid", "crash", "timeout")
_MOST_LISTED = 40
_WIDTH = 96
_LABEL_WIDTH = 8
_MOST_PASSES = 2


@dataclass(frozen=True)
class Finding:
    cause: str
    rows: tuple[Result, ...]

    @property
    def verdict(self) -> str:
        """The most urgent of its rows'. A wrong shape, say, leaves some results invalid."""
        return min(map(worst_verdict, self.rows), key=_URGENCY.index)

    @property
    def guilty_pass(self) -> str | None:
        return self.example.guilty_pass

    @property
    def example(self) -> Result:
        """The row with the smallest model, of those with the finding's verdict."""
        verdict = self.verdict
        alike = (row for row in self.rows if worst_verdict(row) == verdict)
        return min(alike, key=lambda row: (not row.minimal, len(row.minimal or ""), row.key))

    @property
    def passes(self) -> list[str]:
        """The example's comes first. Rules of one module may share a mistake."""
        names = (row.guilty_pass for row in (self.example, *self.rows))
        return list(dict.fromkeys(filter(None, names)))

    def place(self, spell: Callable[[str], str] = str) -> str:
        """Such as `from fuse_pads`. `spell` marks up the name of a pass."""
        if ALWAYS_ON in self.passes:
            return "even with every pass switched off"
        listed = ", ".join(map(spell, self.passes[:_MOST_PASSES]))
        others = len(self.passes[_MOST_PASSES:])
        return listed and f"from {listed}" + (f" and {others} more" if others else "")

    def title(self, spell: Callable[[str], str] = str) -> str:
        origin = self.example.origin and f"in a {self.example.origin}"
        return " ".join(filter(None, (VERDICT_WORDS[self.verdict], origin, self.place(spell))))

    def to_json(self) -> dict[str, Any]:
        row = self.example
        record = {
            "cause": self.cause,
            "verdict": self.verdict,
            "guilty_pass": self.guilty_pass,
            "origin": row.origin,
            "minimal": row.minimal,
            "became": row.became,
            "reproducer": row.reproducer,
            "cases": ["/".join(it.key) for it in self.rows],
        }
        return {name: value for name, value in record.items() if value is not None}


def findings_of(results: Iterable[Result]) -> list[Finding]:
    """Rows that were not diagnosed, as under a debugger, go by their verdict."""
    groups = defaultdict(list)
    for row in one_per_case(results):
        if row.is_fault:
            groups[row.cause or row.verdict].append(row)
    findings = [Finding(cause, tuple(rows)) for cause, rows in groups.items()]
    return sorted(findings, key=lambda it: (_URGENCY.index(it.verdict), -len(it.rows), it.cause))


def findings_summary(
    results: Iterable[Result], optimizer_label: str, most: int | None = None
) -> list[str]:
    """The lines that end a run; none where nothing is faulty. Past `most`, a finding gets one."""
    if not (findings := findings_of(results)):
        return []
    faulty = counted(sum(len(finding.rows) for finding in findings), "faulty case")
    lines = [f"{faulty}, {counted(len(findings), 'finding')} ({printable(optimizer_label)})"]
    for number, finding in enumerate(findings[: most and _MOST_LISTED], start=1):
        such_as = ", such as" if len(finding.rows) > 1 else ":"
        cases = f"{counted(len(finding.rows), 'case')}{such_as} {'/'.join(finding.example.key)}"
        title, *body = finding_lines(number, finding, cases)
        if most is None or number <= most:
            lines += ["", title, *body]
        else:
            lines += ["", "-v shows these in full:", title] if number == most + 1 else [title]
    if most and (hidden := findings[_MOST_LISTED:]):
        lines.append(f"and {counted(len(hidden), 'more finding')}")
    return lines


def finding_lines(number: int, finding: Finding, where: str) -> list[str]:
    """`where` follows the title, and says in what the fault was seen."""
    row, head = finding.example, f"{number}. "
    body = [
        *_graph_lines(row),
        (row.detail or "").partition("\n")[0],
        *behind_lines(row),
        row.command and f"again: {row.command}",
        row.reproducer and f"reproducer: {row.reproducer}",
    ]
    indented = [" " * len(head) + line for line in body if line]
    return [printable(line) for line in (f"{head}{finding.title()}: {where}", *indented)]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _graph_lines(row: Result) -> Iterator[str]:
    """Lines break between nodes, and not inside one."""
    for name, items in listing(row.before, row.after).items():
        separator = "  " if name in ("before", "after") else ", "
        line = f"{name + ':':{_LABEL_WIDTH}}{items[0] if items else ''}"
        for item in items[1:]:
            if len(line + separator + item) > _WIDTH:
                yield line + separator.rstrip()
                line = " " * _LABEL_WIDTH + item
            else:
                line += separator + item
        yield line
