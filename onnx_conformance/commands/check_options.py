"""The oracle's options, which `compare` and `optimize` share."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from onnx_conformance import files
from onnx_conformance.errors import UsageError
from onnx_conformance.files.npz import npz_bytes
from onnx_conformance.files.project import project_defaults
from onnx_conformance.oracle.rules import Rules, add_rule_flags
from onnx_conformance.oracle.settings import DEFAULT_MIN_SNR
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.adapters import Adapters

_ADAPTER_FLAGS = {
    "adapt_input": "turns this input of the original into the result's",
    "adapt_output": "turns this output of the original into the result's",
    "preprocess": "turns this input of the result into the original's",
}


def add_check_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the check").add_argument
    add(
        "--input-shape",
        action="append",
        default=[],
        metavar="NAME=1,3,600,400",
        help="run this input at this shape; repeatable",
    )
    add(
        "--input-range",
        action="append",
        default=[],
        metavar="NAME=LO..HI",
        help="the values that this input takes in use; nothing outside is tried; repeatable",
    )
    add(
        "--size",
        action="append",
        default=[],
        metavar="SYMBOL=LO..HI",
        help="the same for a symbolic size; both ends are run; repeatable",
    )
    add(
        "--inputs",
        metavar="PATH",
        help="run on these values: an .npz file, a test_data_set_N folder or a folder of those",
    )
    add("--seed", type=int, default=0, help="for the generated inputs (default: 0)")
    add("--time-limit", type=float, metavar="SECONDS", help="past this, the check is undecided")
    add(
        "--save-inputs",
        type=lambda text: Path(text).expanduser(),
        metavar="FILE.npz",
        help="write the input that shows a fault, for --inputs",
    )
    add_rule_flags(add)
    add(
        "--min-snr",
        type=float,
        metavar="DB",
        help="under --lossy, the least signal-to-noise ratio of a float output "
        f"(default: {DEFAULT_MIN_SNR:g})",
    )
    for name, meaning in _ADAPTER_FLAGS.items():
        flag = f"--{name.replace('_', '-')}"
        explained = f"a graph, as ONNX text or in a file, that {meaning}; repeatable"
        add(flag, action="append", default=[], metavar="NAME=GRAPH", help=explained)


def check_options(arguments: argparse.Namespace, *models: str | Path) -> dict[str, Any]:
    """The keywords for `compare`. `models` are the files that the command reads or writes."""
    if (target := arguments.save_inputs) is not None:
        others = (*models, *filter(None, [arguments.inputs]))
        if any(target.resolve() == Path(it).resolve() for it in others):
            raise UsageError(f"{target}: --save-inputs would overwrite it; name another file")
        files.check_writable(target)
    defaults = project_defaults()
    given = defaults | {name: it for name, it in vars(arguments).items() if it is not None}
    return {
        **Rules.from_flags(arguments).keywords(),
        "input_shapes": _shapes(arguments.input_shape),
        "input_ranges": _ranges("--input-range", defaults.get("input_range", ()), float)
        | _ranges("--input-range", arguments.input_range, float),
        "sizes": _ranges("--size", defaults.get("size", ()), int)
        | _ranges("--size", arguments.size, int),
        "inputs": arguments.inputs,
        "min_snr": given.get("min_snr", DEFAULT_MIN_SNR),
        "seed": arguments.seed,
        "time_limit": given.get("time_limit"),
        "adapt": Adapters(*(_graphs(getattr(arguments, name)) for name in _ADAPTER_FLAGS)),
    }


def save_inputs(target: Path, verdict: Verdict | None) -> str:
    """Write the input behind an objection, and say what was done."""
    if verdict is None or verdict or verdict.inputs is None:
        return f"{target} was not written: no input shows a fault"
    files.write_atomically(target, npz_bytes(verdict.inputs))
    return f"wrote {target}: pass it with --inputs to see this again"


def _graphs(texts: list[str]) -> dict[str, str]:
    graphs = {}
    for text in texts:
        name, _, graph = text.partition("=")
        if not name or not graph or graph.startswith(">"):
            raise UsageError(f"{text}: expected a name and a graph, as in x=FILE")
        graphs[name] = graph if "=>" in graph else files.read_text(Path(graph).expanduser())
    return graphs


def _ranges(flag: str, texts: Iterable[str], number: type[float]) -> dict[str, tuple[float, ...]]:
    """One number stands for both ends."""
    ranges: dict[str, tuple[float, ...]] = {}
    for text in texts:
        name, _, span = text.rpartition("=")
        low, dots, high = span.partition("..")
        try:
            ends = number(low), number(high if dots else low)
        except ValueError:
            name = ""
        if not name:
            example = "x=-1..0.5" if number is float else "N=1..512"
            raise UsageError(f"{flag} {text}: expected a name and a range, as in {example}")
        if ranges.setdefault(name, ends) != ends:
            raise UsageError(f"{flag} gives {name!r} two ranges")
    return ranges


def _shapes(texts: list[str]) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    for text in texts:
        name, _, listed = text.rpartition("=")  # A name may hold `=` itself.
        sizes = [size.strip() for size in listed.split(",")] if listed else []
        if not name or not all(size.isdecimal() for size in sizes):
            raise UsageError(
                f"--input-shape {text}: expected a name and sizes, as in x=1,3,600,400"
            )
        shape = tuple(map(int, sizes))
        if shapes.setdefault(name, shape) != shape:
            raise UsageError(f"--input-shape gives input {name!r} two shapes")
    return shapes
