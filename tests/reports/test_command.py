import html
import json
from dataclasses import replace

import pytest

from onnx_conformance.cli import main
from tests.gate.samples import FORMAT_1, GEMM_FAULT
from tests.reports.samples import (
    LAYERS,
    MARKUP,
    TWO_VERSIONS,
    many_faults,
    markup_everywhere,
    report,
)


@pytest.mark.parametrize("name", ["page.html", "PAGE.MD"])
def test_format_1_results_show_their_evidence(tmp_path, name):
    output = tmp_path / "new" / name
    assert main(["report", str(FORMAT_1 / "results.json"), "-o", str(output)]) == 0
    text = html.unescape(output.read_text(encoding="utf-8"))
    for fact in ("my_optimizer:run 1.2", GEMM_FAULT.detail, GEMM_FAULT.command, "fuse_pad"):
        assert fact in text


@pytest.mark.parametrize("name", ["page.html", "page.md"])
def test_runs_of_one_version_are_told_apart_by_file(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    text = report(tmp_path, name, [TWO_VERSIONS[0], ("slim", "1.0", [])])
    assert "run0.json)" in text
    assert "run1.json)" in text


@pytest.mark.parametrize("name", ["page.html", "page.md"])
def test_names_stay_text(tmp_path, name):
    text = report(
        tmp_path,
        name,
        markup_everywhere(),
        incomplete=True,
        reach={MARKUP: 1, MARKUP[1:]: 0},
        left_out={MARKUP: 2},
    )
    assert "&lt;img src=x" in text
    assert not any(part in text for part in ("<img", "\x00", "\u202e"))


@pytest.mark.parametrize(
    ("source", "output", "cause"),
    [
        ("results.json", "page.pdf", "must end in .html or .md"),
        ("absent.json", "page.html", "absent.json"),
        ("baseline.json", "page.html", "is a baseline, not a results file"),
    ],
)
def test_bad_usage_exits_2_and_keeps_the_old_page(tmp_path, capsys, source, output, cause):
    (tmp_path / output).write_text("old")
    assert main(["report", str(FORMAT_1 / source), "-o", str(tmp_path / output)]) == 2
    assert cause in capsys.readouterr().err
    assert (tmp_path / output).read_text() == "old"


def test_a_results_file_is_never_overwritten(tmp_path):
    results = tmp_path / "results.md"
    results.write_bytes((FORMAT_1 / "results.json").read_bytes())
    assert main(["report", str(results), "-o", str(results)]) == 2
    assert results.read_bytes() == (FORMAT_1 / "results.json").read_bytes()


@pytest.mark.parametrize("name", ["page.html", "page.md"])
def test_findings_lead_with_their_evidence(tmp_path, name):
    text = html.unescape(report(tmp_path, name, [("slim", "1", many_faults(5, causes=2))]))
    facts = ["pass0", "= Gemm(", GEMM_FAULT.command, "faults/c0", "Neg(x)", "Abs(x)", "t4/c4"]
    places = [text.index(it) for it in (*facts, "pass1", "KeyError: 'pads'", "ewrites applied")]
    assert places == sorted(places)
    assert "Incomplete" not in text


@pytest.mark.parametrize("name", ["page.html", "page.md"])
def test_what_was_not_checked_is_said(tmp_path, name):
    extras = {"incomplete": True, "reach": {"fold": 3, "fuse": 0}, "left_out": {"hold Erf": 1200}}
    text = report(tmp_path, name, [("slim", "1", [])], **extras)
    for fact in ("Incomplete", "so far", "1 of 2", "fold (3)", "1,200 left out", "hold Erf"):
        assert fact in text
    assert "fuse" in text.lower().partition("never fired")[2]


@pytest.mark.parametrize(("name", "marks"), [("page.html", 4), ("page.md", 0)])
def test_a_printed_comparison_shows_its_layers(tmp_path, name, marks):
    printed = {"verdict": "values", "detail": "t2 is off", "first_difference": "t2"}
    (tmp_path / "int8.json").write_text(json.dumps(printed | {"layers": LAYERS}))
    assert main(["report", str(tmp_path / "int8.json"), "-o", str(tmp_path / name)]) == 0
    text = (tmp_path / name).read_text(encoding="utf-8")
    assert all(fact in text for fact in ("t2 is off", "27.0", "-200.0", "dB over noise"))
    assert text.count("<circle") == marks


@pytest.mark.parametrize(
    "damage", [{"excess_db": "3"}, {"snr_db": float("nan")}, {"operators": [1]}, {"wrong": None}]
)
def test_a_malformed_layer_is_named(tmp_path, capsys, damage):
    row = replace(GEMM_FAULT, layers=[LAYERS[0], LAYERS[1] | damage])
    (tmp_path / "bad.json").write_text(json.dumps(row.to_json()))
    assert main(["report", str(tmp_path / "bad.json"), "-o", str(tmp_path / "page.html")]) == 2
    assert f'layer 2: "{min(damage)}" is missing or is not' in capsys.readouterr().err
