"""A known fault covers that fault alone."""

import json
import re
from xml.etree import ElementTree

import onnx
import pytest

import onnx_conformance
from tests.suite.running import HERE, SHIPPED, run_suite
from tests.suite.two_commits import BUNDLE, LEAKY, NO_WORSE, WORSE, named

WORDS = (f"--optimizer={HERE / 'two_commits.py'}:run", "--in-process", "--baseline=b.json")
WORDS += ("--models=models", "--transform=user_models")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commits")
    (folder / "models").mkdir()
    texts = {name: it[0] for name, it in (WORSE | NO_WORSE).items()} | {"bundle": BUNDLE}
    for name, text in texts.items():
        onnx.save(named(name, text), folder / "models" / f"{name}.onnx")
    recording = run_suite(folder, *WORDS, "--update-baseline", command=SHIPPED, cwd=folder)
    assert recording.code == 0, recording.output
    onnx.save(named("added", LEAKY.format(0.5)), folder / "models" / "added.onnx")
    return folder


@pytest.fixture(scope="module")
def later(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COMMIT", "2")
        junit = f"--junitxml={folder / 'junit.xml'}"
        return run_suite(folder, *WORDS, junit, command=SHIPPED, cwd=folder)


@pytest.mark.parametrize("name", [*WORSE, "bundle", "added", *NO_WORSE])
def test_only_another_fault_fails(folder, later, name):
    tests = ElementTree.parse(folder / "junit.xml").iter("testcase")
    [test] = (it for it in tests if it.get("name") == f"test_rewrite[user_models-{name}]")
    assert (test.find("failure") is not None) == (name not in NO_WORSE), later.output


def test_a_bundles_finding_shows_the_graph_that_is_new(later):
    row = later.results["user_models", "bundle"]
    assert [it["op"] for it in row["before"]["nodes"]] == ["LRN"]
    assert [it["graph"] for it in row["faults"]] == ["p", "q"]


def test_a_row_says_what_is_behind_its_interface(later):
    row = later.results["user_models", "values_behind_the_interface"]
    assert (row["verdict"], row["behind"]) == ("interface", "values")
    assert row["allowed_by"] == "--allow=dropped-inputs"
    assert "expected" in row["behind_detail"]


def test_the_update_has_found_the_cases_that_vary(folder):
    entries = json.loads((folder / "b.json").read_text())["baseline"]
    flaky = {it["case"] for it in entries if any("flaky" in each for each in it.get("faults", ()))}
    assert flaky == {name for name in WORSE | NO_WORSE if name.startswith("flaky")}


def test_a_red_gate_is_short_and_ends_with_its_findings(later):
    assert "FAILURES" not in later.output
    assert "12 tests failed; examples follow, and -v shows each" in later.output
    assert "new fault: wrong values, in a case that you have added" in later.output
    *lines, last, total = later.output.splitlines()
    assert re.match(r"\d+\. .*user_models/| +again: ", last) and "12 failed" in total
    assert len(lines) < 100
    assert not re.search(r"equal|missed ->", later.output.partition("findings")[0])


def test_results_hold_sizes_and_no_absolute_path(folder, later):
    text = (folder / "results.json").read_text()
    assert not re.search(rf"(?<![.\w]){re.escape(str(HERE))}|{re.escape(str(folder))}", text)
    assert json.loads(text)["onnx_conformance"] == onnx_conformance.__version__
    row, file = later.results["user_models", "added"], folder / "models" / "added.onnx"
    assert row["bytes_before"] == file.stat().st_size > row["bytes_after"] > 0
