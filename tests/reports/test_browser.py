"""The HTML page in headless Chromium. One start of the browser serves many scenarios."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pytest

from tests.reports.samples import LAYERS, TWO_VERSIONS, many_faults, markup_everywhere, report

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--virtual-time-budget=10000",
    "--dump-dom",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]

pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(CHROMIUM is None, reason="no Chromium on PATH"),
]

# A step types into, or chooses from, the named field; with None, it clicks a selector.
SCENARIOS = {
    "unfiltered": {},
    "search_name": {"search": "IDENTITY"},
    "search_message": {"search": "got 4.1702"},
    "no_match": {"search": "nothing like this"},
    "optimizer": {"optimizer": "slim 1.0"},
    "transform": {"transform": "fuse_pad"},
    "verdict": {"verdict": "missed"},
    "combined": {"optimizer": "slim 2.0", "[name=faulty]": None},
    "cell": {"tbody tr:nth-child(2) td:nth-child(3) button": None},
    "reset": {"search": "pad", "optimizer": "slim 1.0", "[type=reset]": None},
}
ROWS = ["fuse_gemm_gemm", "fuse_pad", "remove_identity", "split_conv"]
VALUES = "values 1 case, fuse_gemm_gemm/second_has_alpha slim 2.0"
CRASH = "crash 1 case, fuse_pad/reflect slim 1.0"
MISSED = "missed fuse_gemm_gemm: 1 case slim 1.0"
UNDECIDED = "undecided fuse_pad: 1 case slim 2.0"


def browse(folder, runs, scenarios):
    driver = Path(__file__).with_name("drive.js").read_text()
    script = f"<script>window.scenarios = {json.dumps(scenarios)};\n{driver}</script>"
    page = folder / "driven.html"
    page.write_text(report(folder, "page.html", runs) + script, encoding="utf-8")
    command = [CHROMIUM, *FLAGS, f"--user-data-dir={folder / 'profile'}", page.as_uri()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    found = re.search(r"seen:(%\S+):end", done.stdout)
    assert found, f"the page's script did not finish:\n{done.stderr}"
    return json.loads(unquote(found[1]))


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    return browse(tmp_path_factory.mktemp("browser"), TWO_VERSIONS, SCENARIOS)


@pytest.mark.parametrize(
    ("scenario", "rows", "entries"),
    [
        ("unfiltered", ROWS, [VALUES, CRASH, MISSED, UNDECIDED]),
        ("search_name", ["remove_identity"], []),
        ("search_message", ["fuse_gemm_gemm"], [VALUES]),
        ("no_match", [], []),
        ("optimizer", ROWS, [CRASH, MISSED]),
        ("transform", ["fuse_pad"], [CRASH, UNDECIDED]),
        ("verdict", ["fuse_gemm_gemm"], [MISSED]),
        ("combined", ["fuse_gemm_gemm"], [VALUES]),
        ("cell", ["fuse_pad"], [UNDECIDED]),
        ("reset", ROWS, [VALUES, CRASH, MISSED, UNDECIDED]),
    ],
)
def test_filters_narrow_the_table_and_the_lists(seen, scenario, rows, entries):
    assert seen[scenario]["rows"] == rows
    assert seen[scenario]["faults"] + seen[scenario]["open"] == entries


@pytest.mark.parametrize(
    ("scenario", "columns", "count"),
    [("unfiltered", ["slim 1.0", "slim 2.0"], "2"), ("optimizer", ["slim 1.0"], "1 of 2")],
)
def test_choosing_an_optimizer_hides_the_other_columns(seen, scenario, columns, count):
    assert seen[scenario]["columns"] == columns
    assert seen[scenario]["cells"] == len(ROWS) * len(columns)
    assert seen[scenario]["count"] == count


def test_graphs_are_drawn_with_their_changes_marked(seen):
    assert seen["page"]["drawn"] == ["x", "Gemm", "Gemm", "y", "x", "Gemm", "y"]
    assert seen["page"]["labelsFit"] == [True] * 7
    assert len(set(seen["page"]["fills"])) == 3


def test_names_stay_text_and_nothing_is_loaded(tmp_path):
    seen = browse(tmp_path, markup_everywhere(), {"search": {"search": "onerror"}})
    assert seen["page"]["title"] == "ONNX optimizer conformance"
    assert seen["page"]["loads"] == 0
    shown = [*seen["search"]["rows"], *seen["search"]["columns"], *seen["search"]["faults"]]
    assert ["<img src=x" in text for text in shown] == [True] * 3
    assert any("<img src=x" in text for text in seen["page"]["drawn"])


def test_two_thousand_faulty_cases_are_a_short_list(tmp_path):
    faults = many_faults(2000, causes=40)
    faults[0] = replace(faults[0], layers=LAYERS)
    scenarios = {"all": {}, "case": {"search": "t4/c1999"}, "row": {"transform": "t3"}}
    seen = browse(tmp_path, [("slim", "1", faults)], scenarios)
    assert (seen["all"]["count"], seen["page"]["cases"]) == ("40", 2000)
    assert seen["all"]["faults"][0] == "values from pass0: 50 cases, such as t0/c0 slim 1"
    assert [it.split(":")[0] for it in seen["case"]["faults"]] == ["crash from pass39"]
    assert seen["row"]["rows"] == ["t3"]
    over_the_limit = [y < seen["page"]["limit"] for y in seen["page"]["points"][: len(LAYERS)]]
    assert over_the_limit == [layer["wrong"] for layer in LAYERS]
