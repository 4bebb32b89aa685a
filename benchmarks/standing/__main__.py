"""Confirms the labelled causes and writes docs/findings.md, or helps to label more."""

import argparse
import sys
from pathlib import Path

from benchmarks.standing.causes import PAGE, SUBJECTS, read_labels
from benchmarks.standing.confirming import confirm
from benchmarks.standing.labelling import add_labels, unlabelled
from onnx_conformance.errors import UsageError
from onnx_conformance.files import write_atomically
from scripts.findings_page import render


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.standing", description=__doc__)
    commands = parser.add_subparsers(required=True)

    command = commands.add_parser("confirm", help="run the labelled causes, and write the page")
    command.add_argument(
        "--optimizer", "--runtime", action="append", choices=SUBJECTS, metavar="NAME"
    )
    command.add_argument("--again", action="store_true", help="also those confirmed before")
    command.add_argument("--artifacts", type=Path, default=Path("build/standing"), metavar="DIR")
    command.set_defaults(run=_confirm)

    command = commands.add_parser("unlabelled", help="print the findings that match no label")
    command.add_argument("results", type=Path, nargs="+", metavar="RESULTS")
    command.set_defaults(run=_unlabelled)

    command = commands.add_parser("label", help="label findings, and keep their models")
    command.add_argument("results", type=Path, metavar="RESULTS", help="of a run with --artifacts")
    command.add_argument("labels", type=_pair, nargs="+", metavar="TRANSFORM/CASE=CAUSE")
    command.set_defaults(run=_label)

    arguments = parser.parse_args()
    try:
        return int(arguments.run(arguments))
    except UsageError as error:
        parser.error(str(error))


def _confirm(arguments: argparse.Namespace) -> int:
    labels, is_any_refused = read_labels(), False
    for spec in arguments.optimizer or SUBJECTS:
        if own := [it for it in labels if it.optimizer == spec]:
            refused = confirm(spec, own, arguments.artifacts.resolve(), arguments.again)
            print(f"{spec}: {len(own) - len(refused)} of {len(own)} causes confirmed", flush=True)
            for label, reason in refused.items():
                print(f"  left out: {label.cause}: {reason}", flush=True)
                is_any_refused = True
    write_atomically(PAGE, render().encode())
    return is_any_refused


def _unlabelled(arguments: argparse.Namespace) -> int:
    for path in arguments.results:
        print(*unlabelled(path), sep="\n", end="\n\n")
    return 0


def _label(arguments: argparse.Namespace) -> int:
    print(*add_labels(arguments.results, dict(arguments.labels)), sep="\n")
    return 0


def _pair(text: str) -> tuple[str, str]:
    name, _, cause = text.partition("=")
    if not any(map(str.isalnum, cause)):
        raise argparse.ArgumentTypeError(f"{text!r} has no cause behind an =")
    return name, cause


if __name__ == "__main__":
    sys.exit(main())
