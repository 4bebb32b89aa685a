import html

import pytest

from onnx_conformance.cli import main
from tests.gate.samples import FORMAT_1, GEMM_FAULT
from tests.reports.samples import TWO_VERSIONS, markup_everywhere, report


@pytest.mark.parametrize("name", ["page.html", "PAGE.MD"])
def test_format_1_results_show_their_evidence(tmp_path, name):
    output = tmp_path / "new" / name
    assert main(["report", str(FORMAT_1 / "results.json"), "-o", str(output)]) == 0
    text = html.unescape(output.read_text(encoding="utf-8"))
    for fact in ("my_optimizer:run 1.2", GEMM_FAULT.detail, GEMM_FAULT.command, "fuse_pad"):
        assert fact in text


@pytest.mark.parametrize("name", ["page.html", "page.md"])
def test_runs_of_one_version_are_told_apart_by_file(tmp_path, name):
    text = report(tmp_path, name, [TWO_VERSIONS[0], ("slim", "1.0", [])])
    assert "run0.json)" in text
    assert "run1.json)" in text


@pytest.mark.parametrize("name", ["page.html", "page.md"])
def test_names_stay_text(tmp_path, name):
    text = report(tmp_path, name, markup_everywhere())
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
