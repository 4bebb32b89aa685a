"""`onnx-conformance compare`: the oracle on two files."""

import argparse
import json
import sys

from onnx_conformance.commands.check_options import add_check_arguments, check_options, save_inputs
from onnx_conformance.files.project import project_remark
from onnx_conformance.oracle import compare
from onnx_conformance.results.layers import layer_table, output_table
from onnx_conformance.results.terminal import printable

FAULT_EXIT = 1
UNDECIDED_EXIT = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE", help="the original model")
    parser.add_argument("after", metavar="AFTER", help="the model that should be the same")
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")
    add_check_arguments(parser)
    parser.epilog = "Exits with 0 for equal, 1 for a fault, 2 for bad usage and 3 for undecided."


def run(arguments: argparse.Namespace) -> int:
    models = arguments.before, arguments.after
    verdict = compare(*models, **check_options(arguments, *models))
    verdict.detail += project_remark(arguments)
    if arguments.json:
        keys = ("verdict", "detail", "first_difference")
        print(json.dumps({key: getattr(verdict, key) for key in keys} | dict(verdict.evidence)))
    else:
        if layers := verdict.evidence.get("layers"):
            print(layer_table(layers), end="\n\n")
        if outputs := verdict.evidence.get("outputs"):
            print(output_table(outputs), end="\n\n")
        print(printable(verdict.message))
    if arguments.save_inputs is not None:
        print(save_inputs(arguments.save_inputs, verdict), file=sys.stderr)
    if verdict:
        return 0
    return FAULT_EXIT if verdict.is_fault else UNDECIDED_EXIT
