"""A report short enough to be a comment on a pull request."""

import html
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence

from onnx_conformance.reports.columns import (
    INCOMPLETE,
    Column,
    applied_share,
    leading_findings,
    transforms_of,
)
from onnx_conformance.results import Result
from onnx_conformance.results.findings import Finding, counted
from onnx_conformance.results.layers import layer_table
from onnx_conformance.results.listing import listing
from onnx_conformance.results.terminal import printable
from onnx_conformance.results.wording import Tally, behind_lines

MOST_BYTES = 60_000
"""GitHub refuses a comment of over 65,536 characters; the rest is room for the poster's own."""
LONGEST_NAME = 120
LONGEST_LINE = 240
MOST_LINES = 34
MOST_BYTES_OF_A_TEXT = 3000
MOST_CASES = 8

_ROOM_FOR_A_NOTE = 100


def markdown_report(columns: Sequence[Column]) -> str:
    """The findings lead, and get the room that the other parts leave."""
    runs = [it for it in columns if not it.is_comparison]
    warnings = [
        f"**Incomplete:** {_code(it.label)}. {INCOMPLETE}\n\n" for it in runs if it.incomplete
    ]
    comparisons = [_comparison(it) for it in columns if it.is_comparison]
    head = "## ONNX optimizer conformance\n\n"
    head += _bounded("", warnings, "incomplete run", "", MOST_BYTES // 20)
    head += _bounded("", comparisons, "comparison", "", MOST_BYTES // (4 if runs else 2))
    if not runs:
        return head
    head += _totals(runs, MOST_BYTES // 10)
    tail = _bounded("", [*_coverage(runs)], "list", "", MOST_BYTES // 6)
    tail += _matrix(runs, MOST_BYTES // 4)
    return head + _findings(runs, MOST_BYTES - _size(head + tail)) + tail


def _totals(columns: Sequence[Column], budget: int) -> str:
    rows = [_row([_code(column.label), *(f"{n:,}" for n in column.total)]) for column in columns]
    return _bounded(_header(["optimizer", *Tally._fields]), rows, "optimizer", "\n", budget)


def _matrix(columns: Sequence[Column], budget: int) -> str:
    def faults(name: str) -> int:
        return sum(column.tallies[name].faults for column in columns if name in column.tallies)

    # The faulty come first, so that they are the last to be cut.
    rows = [
        _row([_code(name), *(_cell(column.tallies.get(name)) for column in columns)])
        for name in sorted(transforms_of(columns), key=faults, reverse=True)
    ]
    start = "<details><summary>Rewrites applied, by transform</summary>\n\n"
    start += _header(["transform", *(_code(column.label) for column in columns)])
    return _bounded(start, rows, "transform", "\n</details>\n\n", budget)


def _cell(tally: Tally | None) -> str:
    if tally is None:
        return "not run"
    parts = [applied_share(tally)]
    if tally.faults:
        parts.append(f"**{counted(tally.faults, 'fault')}**")
    if tally.undecided:
        parts.append(f"{tally.undecided:,} undecided")
    return ", ".join(parts)


def _coverage(columns: Sequence[Column]) -> Iterator[str]:
    for column in columns:
        label = _entities(column.label)
        if passes := len(column.fired) + len(column.idle):
            fired = ", ".join(f"{name} ({count:,})" for name, count in column.fired.items())
            lists = {"never fired": ", ".join(column.idle), "fired": fired}
            yield _folded(f"{len(column.fired)} of {passes} passes fired in {label}", _parts(lists))
        if column.left_out:
            reasons = "\n".join(f"{count:,}: {it}" for it, count in column.left_out.items())
            yield _folded(
                f"{sum(column.left_out.values()):,} left out for {label}",
                _parts({"reasons": reasons}),
            )


def _comparison(column: Column) -> str:
    [row] = column.rows
    return f"### {row.verdict}: {_code(column.label)}\n\n" + _parts(_evidence(row))


def _findings(columns: Sequence[Column], budget: int) -> str:
    found = leading_findings(columns)
    if not found:
        return "No faults" + (" so far" * any(it.incomplete for it in columns)) + ".\n\n"
    faulty = counted(sum(column.total.faults for column in columns), "faulty case")
    blocks = [_finding(number, *it) for number, it in enumerate(found, start=1)]
    return _bounded(
        f"### {counted(len(found), 'finding')} in {faulty}\n\n", blocks, "finding", "\n", budget
    )


def _finding(number: int, finding: Finding, column: Column) -> str:
    cases = ["/".join(it.key) for it in finding.rows[:MOST_CASES]]
    if others := len(finding.rows) - len(cases):
        cases.append(f"and {others:,} more")
    title = f"{finding.title(_code)}: {counted(len(finding.rows), 'case')} ({_code(column.label)})"
    parts = {**_evidence(finding.example), "cause": finding.cause, "cases": "\n".join(cases)}
    return f"#### {number}. {title}\n\n{_parts(parts)}"


def _evidence(row: Result) -> dict[str, str | None]:
    return {
        **{name: "\n".join(it) for name, it in listing(row.before, row.after).items()},
        "what": "\n".join([row.detail or "", *behind_lines(row)]),
        "output": row.output,
        "layers": layer_table(row.layers) if row.layers else None,
        "again": row.command,
        "reproducer": row.reproducer,
        "smallest model": row.minimal,
        "became": row.became,
    }


def _parts(texts: Mapping[str, str | None]) -> str:
    shown = {name: _shortened(text) for name, text in texts.items() if text}
    lines = (
        f"{name}:\n{textwrap.indent(text, '  ')}" if "\n" in text else f"{name}: {text}"
        for name, text in shown.items()
    )
    # Unlike a fence, <pre> cannot be closed from within once its content is escaped.
    return "<pre>\n" + html.escape("\n".join(lines), quote=False) + "\n</pre>\n\n"


def _shortened(text: str) -> str:
    """Without its middle, since a traceback ends with what matters."""
    lines = printable(text).splitlines()
    lines = [_clip(it, max(LONGEST_LINE, MOST_BYTES_OF_A_TEXT // 2 // len(lines))) for it in lines]
    kept, half = lines, MOST_LINES // 2
    while half and (len(kept) > MOST_LINES + 1 or _size("".join(kept)) > MOST_BYTES_OF_A_TEXT):
        if 2 * half < len(lines):
            kept = [*lines[:half], "…", *lines[-half:]]
        half -= 1
    return "\n".join(kept)


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}</details>\n\n"


def _bounded(start: str, items: Sequence[str], noun: str, end: str, budget: int) -> str:
    """As many of the items as fit, and a note that counts the others."""
    room = budget - _size(start + end) - _ROOM_FOR_A_NOTE
    if room < 0:
        start = end = ""
    kept = []
    for item in items:
        room -= _size(item)
        if room < 0:
            break
        kept.append(item)
    if left_out := len(items) - len(kept):
        kept.append(f"\n{counted(left_out, f'more {noun}')} did not fit; see the HTML report.\n")
    return start + "".join(kept) + end


def _header(titles: Sequence[str]) -> str:
    return _row(titles) + _row([":--", *["--:"] * (len(titles) - 1)])


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |\n"


def _code(name: str) -> str:
    """A name as code, where it cannot become a link, a mention, markup or a new cell."""
    text = _clip(printable(name), LONGEST_NAME)
    if re.fullmatch(r"[\w .:/+(){}=,-]+", text):
        return f"`{text}`"
    return _entities(name)


def _entities(name: str) -> str:
    """As `_code`, for use inside HTML too."""
    text = _clip(printable(name), LONGEST_NAME)
    spelled = "".join(char if char.isalnum() or char == " " else f"&#{ord(char)};" for char in text)
    return f"<code>{spelled}</code>"


def _clip(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def _size(text: str) -> int:
    return len(text.encode())
