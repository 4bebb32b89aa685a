"""The `onnx-conformance` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from onnx_conformance import __version__
from onnx_conformance.errors import INTERRUPTED_EXIT, UsageError

COMMANDS = {
    "test": "run the suite on an optimizer; takes all of pytest's options",
    "compare": "say whether two models are the same",
    "optimize": "rewrite a model, verify the result and write it",
    "hunt": "search random composed graphs for an optimizer's faults",
    "show": "print a case as ONNX text, and what an optimizer makes of it",
    "diff": "name what is better, worse, new and gone between two baselines or results",
    "report": "turn results into an HTML or Markdown page",
    "list": "list the transforms",
    "export": "write every case as an .onnx file",
}
USAGE_EXIT = 2
BROKEN_PIPE_EXIT = 141


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A file or a pipe gets UTF-8, as we read it; Windows would use a legacy code page.
            is_chosen = stream.isatty() or "PYTHONIOENCODING" in os.environ
            # Paths and tensor names may hold characters that the terminal's encoding lacks.
            stream.reconfigure(encoding=None if is_chosen else "utf-8", errors="backslashreplace")
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except UsageError as error:
        print(f"onnx-conformance: {error}", file=sys.stderr)
        return USAGE_EXIT
    except MemoryError:
        print("onnx-conformance: there is not enough memory for these models", file=sys.stderr)
        return USAGE_EXIT
    except KeyboardInterrupt:
        return INTERRUPTED_EXIT
    except BrokenPipeError:
        # The reader left early, as `head` does; Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE_EXIT


def _run(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="onnx-conformance", description="A conformance suite for ONNX optimizers."
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parsers = {
        name: subparsers.add_parser(name, help=summary, description=summary)
        for name, summary in COMMANDS.items()
    }
    if not argv or argv[0] not in COMMANDS:
        parser.parse_args(argv)
        parser.error("the command comes first")

    # Only the chosen command is imported: the others' libraries take seconds to load.
    command = import_module(f"onnx_conformance.commands.{argv[0]}")
    if argv[0] == "test":
        return int(command.run_pytest(argv[1:]))
    command.add_arguments(parsers[argv[0]])
    return int(command.run(parsers[argv[0]].parse_args(argv[1:])))
