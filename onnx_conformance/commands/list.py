"""`onnx-conformance list`: the transforms, their presets and their cases."""

import argparse
import json
from typing import Any

from onnx_conformance import registry
from onnx_conformance.cases.catalogue import all_cases_of
from onnx_conformance.results.terminal import table
from onnx_conformance.rewrite.presets import presets_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, with the cases' names")


def run(arguments: argparse.Namespace) -> int:
    rows: list[dict[str, Any]] = [
        {
            "name": name,
            "family": registry.family_of(name),
            "presets": presets_of(name),
            "cases": [case.name for case in all_cases_of(name)],
        }
        for name in registry.transform_names()
    ]
    print(json.dumps(rows, indent=2) if arguments.json else _table(rows))
    return 0


def _table(rows: list[dict[str, Any]]) -> str:
    cells = [
        (row["name"], row["family"], ", ".join(row["presets"]) or "by name", len(row["cases"]))
        for row in rows
    ]
    return table([("transform", "family", "presets", "cases"), *cells], text_columns=4)
