"""The oracle's options, which `compare` and `optimize` share."""

import argparse
from pathlib import Path
from typing import Any

from onnx_conformance import files
from onnx_conformance.errors import UsageError
from onnx_conformance.files.npz import npz_bytes
from onnx_conformance.files.project import project_defaults
from onnx_conformance.oracle.rules import Rules, add_rule_flags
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
    limit = arguments.time_limit
    return {
        **Rules.from_flags(arguments).keywords(),
        "input_shapes": _shapes(arguments.input_shape),
        "inputs": arguments.inputs,
        "seed": arguments.seed,
        "time_limit": project_defaults().get("time_limit") if limit is None else limit,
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
