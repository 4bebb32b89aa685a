from dataclasses import replace

import pytest
from onnx import parser

from benchmarks.standing import causes, confirming
from benchmarks.standing.labelling import unlabelled
from onnx_conformance.optimizers import open_optimizer
from onnx_conformance.results import Result, write_results
from scripts.findings_page import render


def test_the_page_is_current_and_every_model_has_a_label():
    assert causes.PAGE.read_text(encoding="utf-8") == render()
    stored = set(causes.PAGE.with_suffix("").glob("*/*"))
    assert stored <= {label.model_path for label in causes.read_labels()}


def test_only_findings_that_match_no_label_are_printed(tmp_path):
    label = next(it for it in causes.read_labels() if it.optimizer == "onnxruntime")
    known = causes.read_confirmed("onnxruntime").results[0]
    rows = [
        Result(label.transform, label.case, "crash", cause="known by its case"),
        replace(known, transform="hunt", case="known_by_its_cause"),
        Result("hunt", "unheard_of", "values", cause="new"),
    ]
    write_results(tmp_path / "run.json", "onnxruntime", "1", rows)
    head, *lines = unlabelled(tmp_path / "run.json")
    assert "1 of 3 findings" in head
    assert lines == ["1. wrong values: hunt/unheard_of"]


def test_a_cause_that_no_longer_shows_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(causes, "PAGE", tmp_path / "findings.md")
    label = causes.Label("mine", "hunt", "values_0", "values", "Neg's sign lost")
    text = '<ir_version: 8, opset_import: ["": 18]> g (float[3] x) => (float[3] y) { y = %s(x) }'
    case = confirming.Case("neg", parser.parse_model(text % "Neg"))
    with pytest.raises(confirming.Unconfirmed, match="no longer a fault"):
        confirming.store_model(label, open_optimizer(lambda model: model), case)
    assert label.model_path is None
    confirming.store_model(label, open_optimizer(lambda _: parser.parse_model(text % "Abs")), case)
    assert label.model_path == tmp_path / "findings" / "mine" / "negs_sign_lost.onnxtxt"
