"""The pairs in `pairs/`, each with an input that shows whether it differs. Model-labelled."""

import csv
import json
from pathlib import Path

import numpy as np
from onnx import parser

FOLDER = Path(__file__).with_name("pairs")
_ROWS = list(csv.DictReader((FOLDER / "index.tsv").read_text().splitlines(), delimiter="\t"))
DIFFERING = [row["pair"] for row in _ROWS if row["truth"] == "differ"]
CONTROLS = [row["pair"] for row in _ROWS if row["truth"] == "equal"]


def models(name):
    paths = (FOLDER / f"{name}.{side}.onnxtxt" for side in ("before", "after"))
    return tuple(parser.parse_model(path.read_text()) for path in paths)


def witness(name):
    inputs = json.loads((FOLDER / f"{name}.inputs.json").read_text())
    return {
        name: np.array(it["values"], it["dtype"].replace("string", "object")).reshape(it["shape"])
        for name, it in inputs.items()
    }
