"""`onnx-conformance report`: results files in, one page out."""

import argparse
from pathlib import Path

from onnx_conformance.errors import UsageError
from onnx_conformance.files import write_atomically
from onnx_conformance.reports import html_report, markdown_report, read_columns

RENDERERS = {
    ".html": html_report,
    ".htm": html_report,
    ".md": markdown_report,
    ".markdown": markdown_report,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results",
        nargs="+",
        type=Path,
        metavar="RESULTS",
        help="files written by --results, each a column, or the output of `compare --json`",
    )
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        type=Path,
        metavar="FILE",
        help="FILE.html for one self-contained page, FILE.md for a pull request",
    )


def run(arguments: argparse.Namespace) -> int:
    output: Path = arguments.output
    render = RENDERERS.get(output.suffix.lower())
    if render is None:
        raise UsageError(f"{output}: a report's name must end in .html or .md")
    columns = read_columns(arguments.results)
    if output.resolve() in {path.resolve() for path in arguments.results}:
        raise UsageError(f"{output}: is one of the results files; name another output")
    write_atomically(output, render(columns).encode())
    print(f"wrote {output}")
    return 0
