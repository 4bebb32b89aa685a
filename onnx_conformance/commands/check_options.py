"""What `compare` and `optimize` make of the flags that name files."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from onnx_conformance import files
from onnx_conformance.errors import UsageError
from onnx_conformance.files.npz import npz_bytes
from onnx_conformance.oracle.settings import Checks
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.adapters import Adapters


def checks_of(arguments: argparse.Namespace, *models: str | Path) -> Checks:
    """`models` are the files that the command reads or writes."""
    if (target := arguments.save_inputs) is not None:
        others = (*models, *filter(None, [arguments.inputs]))
        if any(target.resolve() == Path(it).resolve() for it in others):
            raise UsageError(f"{target}: --save-inputs would overwrite it; name another file")
        files.check_writable(target)
    graphs = map(_graphs, (arguments.adapt_input, arguments.adapt_output, arguments.preprocess))
    return Checks.among(vars(arguments), adapt=Adapters(*graphs)).checked()


def save_inputs(target: Path, verdict: Verdict | None) -> str:
    """Write the input behind an objection, and say what was done."""
    if verdict is None or verdict or verdict.inputs is None:
        return f"{target} was not written: no input shows a fault"
    files.write_atomically(target, npz_bytes(verdict.inputs))
    return f"wrote {target}: pass it with --inputs to see this again"


def _graphs(texts: Iterable[str]) -> dict[str, str]:
    graphs = {}
    for text in texts:
        name, _, graph = text.partition("=")
        if not name or not graph or graph.startswith(">"):
            raise UsageError(f"{text}: expected a name and a graph, as in x=FILE")
        graphs[name] = graph if "=>" in graph else files.read_text(Path(graph).expanduser())
    return graphs
