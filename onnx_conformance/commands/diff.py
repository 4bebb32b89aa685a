"""`onnx-conformance diff`: what is better, worse, new and gone between two files."""

import argparse
import sys
from pathlib import Path

from onnx_conformance.gate import Baseline, RunDiff
from onnx_conformance.results import read_results
from onnx_conformance.results.stored import kind_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name in ("old", "new"):
        parser.add_argument(name, type=Path, metavar=name.upper(), help="a baseline, or results")


def run(arguments: argparse.Namespace) -> int:
    old, new = _read(arguments.old), _read(arguments.new)
    changes = RunDiff.between(old, new, gone=(it for it in old if not new.get(*it.key)))
    shared = sum(old.get(*it.key) is not None for it in new)
    print(*changes.lines(), f"{changes}; cases in both files: {shared:,}", sep="\n")
    return 1 if changes.worse else 0


def _read(path: Path) -> Baseline:
    if kind_of(path) == "baseline":
        return Baseline.read(path)
    stored = read_results(path)
    if stored.incomplete:
        print(f"warning: {path} is incomplete: its run ended early", file=sys.stderr)
    return Baseline(stored.results)
