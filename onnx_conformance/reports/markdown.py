"""A report short enough to be a comment on a pull request."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from onnx_conformance.reports.columns import Column, applied_share, counted, transforms_of
from onnx_conformance.results import Result, failure_message
from onnx_conformance.results.terminal import printable
from onnx_conformance.results.wording import Tally

MOST_BYTES = 60_000
"""GitHub refuses a comment of over 65,536 characters; the rest is room for the poster's own."""
LONGEST_NAME = 120
LONGEST_LINE = 600
MOST_LINES = 12

_ROOM_FOR_A_NOTE = 100


def markdown_report(columns: Sequence[Column]) -> str:
    text = "## ONNX optimizer conformance\n\n"
    text += _totals(columns, MOST_BYTES // 10)
    text += _matrix(columns, MOST_BYTES // 2)
    return text + _faults(columns, MOST_BYTES - _size(text))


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


def _faults(columns: Sequence[Column], budget: int) -> str:
    turns = zip_longest(*map(_fault_blocks, columns), fillvalue="")
    blocks = [block for turn in turns for block in turn if block]
    if not blocks:
        return "No faults.\n"
    return _bounded(f"### {counted(len(blocks), 'fault')}\n\n", blocks, "fault", "", budget)


def _fault_blocks(column: Column) -> Iterator[str]:
    """Every transform's first fault comes before any transform's second."""
    seen: Counter[str] = Counter()

    def turn(fault: Result) -> int:
        seen[fault.transform] += 1
        return seen[fault.transform]

    for fault in sorted(column.faults, key=turn):
        lines = [_clip(line, LONGEST_LINE) for line in _fault_lines(fault, column.label)]
        if len(lines) > MOST_LINES:
            lines[MOST_LINES // 2 : -MOST_LINES // 2] = ["…"]
        # Unlike a fence, <pre> cannot be closed from within once its content is escaped.
        yield "<pre>\n" + html.escape("\n".join(lines), quote=False) + "\n</pre>\n\n"


def _fault_lines(fault: Result, label: str) -> list[str]:
    extras = {"cause": fault.cause, "pass": fault.guilty_pass, "reproducer": fault.reproducer}
    lines = [printable(f"{name}: {value}") for name, value in extras.items() if value]
    return "\n".join([failure_message(fault, label), *lines]).splitlines()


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
    entities = "".join(
        char if char.isalnum() or char == " " else f"&#{ord(char)};" for char in text
    )
    return f"<code>{entities}</code>"


def _clip(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def _size(text: str) -> int:
    return len(text.encode())
