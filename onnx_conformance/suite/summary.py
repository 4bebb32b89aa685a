"""The lines of a run's summary that come from its ledger alone."""

from collections import Counter

from onnx_conformance.results.findings import counted
from onnx_conformance.suite.ledger import Ledger


def left_out_lines(ledger: Ledger) -> list[str]:
    declined = sum((it.detail or "").startswith("declined") for it in ledger.results)
    reasons = ledger.left_out + Counter({"declined by the optimizer": declined})
    counts = "; ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
    return [f"left out: {counted(reasons.total(), 'case')} ({counts})"] if reasons else []


def reach_lines(ledger: Ledger) -> list[str]:
    fired = (+ledger.reach).most_common()
    never = [name for name, count in ledger.reach.items() if not count]
    return [
        f"reach: {len(fired)} of {len(ledger.reach)} passes fired",
        *(f"fired: {name} in {counted(count, 'case')}" for name, count in fired),
        *([f"never fired: {', '.join(never)}"] if never else []),
    ]


def cache_lines(ledger: Ledger) -> list[str]:
    hits, asked = ledger.cache_hits, ledger.cache_hits + ledger.cache_misses
    return [f"verdicts from the cache: {hits:,} of {asked:,}"] if hits else []


def golden_lines(ledger: Ledger) -> list[str]:
    changed = sorted(item for item in ledger.goldens.items() if item[1] != "unchanged")
    counts = Counter(ledger.goldens.values())
    states = ("added", "changed", "removed", "unchanged")
    total = ", ".join(f"{counts[state]} {state}" for state in states)
    return [*(f"{state}: {key}" for key, state in changed), f"goldens: {total}"]
