"""`onnx-conformance compare`: the oracle on two files."""

import argparse
import json
import sys
from typing import Any

from onnx_conformance.commands.check_options import checks_of, save_inputs
from onnx_conformance.files.limits import readable_size
from onnx_conformance.options.flags import add_options
from onnx_conformance.options.project import with_settings
from onnx_conformance.oracle import compare
from onnx_conformance.results.layers import layer_table, output_table
from onnx_conformance.results.terminal import printable, table
from onnx_conformance.runtimes.spec import chosen_runtime

FAULT_EXIT = 1
UNDECIDED_EXIT = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE", help="the original model")
    parser.add_argument(
        "after",
        metavar="AFTER",
        nargs="?",
        help="the model that should be the same; with --runtime, BEFORE itself by default",
    )
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")
    add_options("compare", parser.add_argument)
    parser.epilog = "Exits with 0 for equal, 1 for a fault, 2 for bad usage and 3 for undecided."


def run(flags: argparse.Namespace) -> int:
    arguments = with_settings("compare", flags)
    models = [it for it in (arguments.before, arguments.after) if it is not None]
    checks, runtime = checks_of(arguments, *models), chosen_runtime(vars(arguments))
    verdict = compare(*models, **vars(checks), runtime=runtime, speed=arguments.speed)
    verdict.detail += arguments.project_remark
    if arguments.json:
        keys = ("verdict", "detail", "first_difference")
        print(json.dumps({key: getattr(verdict, key) for key in keys} | dict(verdict.evidence)))
    else:
        if layers := verdict.evidence.get("layers"):
            print(layer_table(layers), end="\n\n")
        if outputs := verdict.evidence.get("outputs"):
            print(output_table(outputs), end="\n\n")
        if timed := verdict.evidence.get("speed"):
            print(_speed_table(timed), end="\n\n")
        print(printable(verdict.message))
    if arguments.save_inputs is not None:
        print(save_inputs(arguments.save_inputs, verdict), file=sys.stderr)
    if verdict:
        return 0
    return FAULT_EXIT if verdict.is_fault else UNDECIDED_EXIT


def _speed_table(speed: dict[str, Any]) -> str:
    rows: list[tuple[object, ...]] = [("", "before", "after", "ratio", "spread", "difference")]
    for name, spell in (("bytes", readable_size), ("nodes", "{:,}".format)):
        old, new = speed[name]
        rows.append((name, spell(old), spell(new), f"{new / old:.2f}" if old else "", "", ""))
    if "not_timed" in speed:
        return f"{table(rows)}\nnot timed: {printable(speed['not_timed'])}"
    for name, it in ((name, speed[name]) for name in ("load", "run")):
        times = (f"{1000 * seconds:,.3f} ms" for seconds in it["seconds"])
        spread = "{:.2f} to {:.2f}".format(*it["spread"])
        rows.append((name, *times, f"{it['ratio']:.2f}", spread, it["difference"]))
    sizes = ", ".join(f"{name} {shape}" for name, shape in speed["sizes"].items())
    where = " against ".join(dict.fromkeys(speed["runtimes"]))
    return f"{table(rows)}\n" + printable(
        f"on {where}, in {speed['rounds']} rounds, at {sizes or 'no inputs'}"
    )
