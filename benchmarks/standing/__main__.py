"""python -m benchmarks.standing PAGE [--runs DIR]"""

import argparse
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from os import cpu_count
from pathlib import Path

from benchmarks.standing.causes import Label, read_labels
from benchmarks.standing.page import Finding, render
from benchmarks.standing.runs import Standing, standing_of
from benchmarks.standing.scripts import showing_their_faults, shows_its_fault
from benchmarks.standing.second_runtime import Opinion, second_opinion
from onnx_conformance.files import write_atomically
from onnx_conformance.optimizers import KNOWN_OPTIMIZERS
from onnx_conformance.results import Result

# A fault that reads memory out of bounds does not show on every run.
_TRIES = 5


def main() -> int:
    parser = argparse.ArgumentParser(description="Run the known optimizers, and write their page.")
    parser.add_argument("page", type=Path)
    parser.add_argument(
        "--runs",
        type=Path,
        default=Path("build/standing"),
        help="where results, baselines and reproducers go; a run that is there is not repeated",
    )
    arguments = parser.parse_args()
    folder = arguments.runs.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(cpu_count()) as pool:
        standings = list(pool.map(partial(standing_of, folder=folder), KNOWN_OPTIMIZERS))
        unconfirmed = [it for some in pool.map(_unconfirmed, standings) for it in some]
        findings = list(pool.map(partial(_finding, standings), read_labels()))
    page = render(standings, [it for it in findings if it], unconfirmed, _opinions(standings))
    write_atomically(arguments.page, page.encode())
    return 0 if all(findings) else 1


def _folder(fault: Result) -> Path:
    assert fault.reproducer is not None
    return Path(fault.reproducer)


def _is_confirmed(fault: Result) -> bool:
    if any(shows_its_fault(_folder(fault)) for _ in range(_TRIES)):
        return True
    print(f"its reproducer passes: {fault.reproducer}")
    return False


def _unconfirmed(standing: Standing) -> list[Result]:
    shown = showing_their_faults([_folder(it) for it in standing.faults])
    return [it for it in standing.faults if _folder(it) not in shown and not _is_confirmed(it)]


def _finding(standings: list[Standing], label: Label) -> Finding | None:
    faults = next(it.faults for it in standings if it.suite.spec == label.optimizer)
    fault = next((it for it in faults if it.key == (label.transform, label.case)), None)
    if fault is None:
        print(f"no fault in this run: {label}")
    return Finding(label, fault, _folder(fault)) if fault and _is_confirmed(fault) else None


def _opinions(standings: list[Standing]) -> Counter[Opinion]:
    opinions: Counter[Opinion] = Counter()
    for fault in (it for standing in standings for it in standing.faults):
        if fault.verdict in ("values", "shape"):
            opinions[opinion := second_opinion(_folder(fault))] += 1
            if opinion in (Opinion.CANNOT_RUN, Opinion.DISAGREES):
                print(f"onnx.reference {opinion}: {fault.reproducer}")
    return opinions


if __name__ == "__main__":
    sys.exit(main())
