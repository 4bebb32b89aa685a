"""Keeps a run's output to a screen or two. `-v` gives pytest's own, in full."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from onnx_conformance.results import summary_table
from onnx_conformance.results.findings import counted
from onnx_conformance.results.terminal import printable
from onnx_conformance.suite.notes import MISSED_ATTRIBUTE, NOTES_ATTRIBUTE, Notes

_MOST_LETTERS = 200
_MOST_FAILURES_IN_FULL = 5
_MOST_TABLE_ROWS = 6
_MOST_KINDS_OF_MISS = 3
_MOST_UNSUPPORTED = 25


class Progress:
    """A pytest plugin: in a long run, one letter stands for a stretch of cases."""

    def __init__(self, session: pytest.Session) -> None:
        self._session = session
        self._count, self._has_failure = 0, False

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> Generator[None, Any, Any]:
        category, letter, word = yield
        if hasattr(report, MISSED_ATTRIBUTE):
            word = ("MISSED", {"yellow": True})
        if letter and hasattr(report, NOTES_ATTRIBUTE):
            self._count += 1
            self._has_failure |= report.failed
            if self._count % (1 + self._session.testscollected // _MOST_LETTERS):
                return category, "", word
            letter, self._has_failure = "F" if self._has_failure else letter, False
        return category, letter, word


@contextmanager
def without_many_failures(reporter: pytest.TerminalReporter, tests: set[str]) -> Iterator[int]:
    """Keeps pytest from printing each of these tests, for which the summary speaks."""
    failed = reporter.stats.get("failed", [])
    if reporter.verbosity > 0 or len(tests) <= _MOST_FAILURES_IN_FULL:
        yield 0
        return
    reporter.stats["failed"] = [it for it in failed if it.nodeid not in tests]
    try:
        yield len(tests)
    finally:
        reporter.stats["failed"] = failed


def table_lines(found: Notes, is_brief: bool) -> list[str]:
    lines = summary_table(found.results) if found.results else []
    return [lines[0], lines[-1]] if is_brief and len(lines) > _MOST_TABLE_ROWS else lines


def other_failure_lines(found: Notes) -> list[str]:
    """One example for each transform, of the failures that are no faults and so in no finding."""
    rows, groups = {it.key: it for it in found.results}, defaultdict(list)
    for key, reason in sorted(found.failed):
        if not rows[key].is_fault:
            groups[key[0], reason].append(rows[key])
    lines = []
    largest = sorted(groups.items(), key=lambda it: -len(it[1]))
    for (_, reason), (row, *others) in largest[:_MOST_KINDS_OF_MISS]:
        more = f" and {counted(len(others), 'more case')}" if others else ""
        lines += ["", f"{'/'.join(row.key)}{more}: {reason}"]
        lines += [f"   {row.detail}", f"   again: {row.command}"]
    if hidden := largest[_MOST_KINDS_OF_MISS:]:
        lines += ["", f"and {counted(sum(len(it) for _, it in hidden), 'more such case')}"]
    return list(map(printable, lines))


def left_out_lines(found: Notes) -> list[str]:
    reasons = Counter(found.left_out) + Counter({"declined by the optimizer": found.declined})
    counts = "; ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
    return [f"left out: {counted(reasons.total(), 'case')} ({counts})"] if reasons else []


def unsupported_lines(found: Notes, is_verbose: bool) -> list[str]:
    """Such as `Pad in 31: bool at opset 18, 28; float at opset 13`."""
    opsets: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for operator, types, opset in sorted(found.unsupported):
        opsets[operator][types].add(opset)
    counts = Counter(it[0] for it in sorted(found.unsupported))
    lines = [f"unsupported by the runtime: {counted(counts.total(), 'graph')}"] if counts else []
    for operator, count in (shown := counts.most_common(None if is_verbose else _MOST_UNSUPPORTED)):
        forms = (
            f"{types} at opset {', '.join(map(str, sorted(it)))}".strip()
            for types, it in opsets[operator].items()
        )
        lines.append(printable(f"  {operator} in {count:,}: {'; '.join(forms)}"))
    if hidden := len(counts) - len(shown):
        lines.append(f"  and {counted(hidden, 'more operator')}, which -v lists")
    return lines


def reach_lines(found: Notes) -> list[str]:
    fired = Counter(found.fired).most_common()
    never = [name for name, count in found.reach.items() if not count]
    return [
        f"reach: {len(fired)} of {len(found.passes)} passes fired",
        *(f"fired: {name} in {counted(count, 'case')}" for name, count in fired),
        *([f"never fired: {', '.join(never)}"] if never else []),
    ]


def cache_lines(found: Notes) -> list[str]:
    hits, asked = found.cache_hits, found.cache_hits + found.cache_misses
    return [f"verdicts from the cache: {hits:,} of {asked:,}"] if hits else []


def golden_lines(found: Notes) -> list[str]:
    goldens = dict(found.goldens)
    changed = sorted(item for item in goldens.items() if item[1] != "unchanged")
    counts = Counter(goldens.values())
    states = ("added", "changed", "removed", "unchanged")
    total = ", ".join(f"{counts[state]} {state}" for state in states)
    return [*(f"{state}: {key}" for key, state in changed), f"goldens: {total}"]
