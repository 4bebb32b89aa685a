import pytest

from onnx_conformance import cli
from onnx_conformance.gate import Baseline
from onnx_conformance.results import Result, write_results


def rows(**states):
    return [Result("fuse_relus", case, *state.split()) for case, state in states.items()]


@pytest.fixture
def files(tmp_path):
    old, new = tmp_path / "old.json", tmp_path / "new.json"
    Baseline(rows(same="crash", lost="equal applied", fixed="values", gone="equal")).write(old)
    now = rows(same="crash", lost="equal missed", fixed="equal", added="shape")
    write_results(new, "mine:run", None, now)
    return str(old), str(new)


def test_it_names_each_change_between_a_baseline_and_results(files, capsys):
    assert cli.main(["diff", *files]) == 1
    assert capsys.readouterr().out.splitlines() == [
        "worse: fuse_relus/lost: lost rewrite: it is no longer applied",
        "better: fuse_relus/fixed: fixed: it gave wrong values",
        "new: fuse_relus/added: a wrong shape",
        "gone: fuse_relus/gone: it gave a sound result",
        "1 worse, 1 better, 1 new, 1 gone; cases in both files: 3",
    ]


def test_known_faults_are_not_worse(files):
    assert cli.main(["diff", files[1], files[1]]) == 0


def test_another_kind_of_file_is_refused(files, tmp_path, capsys):
    (tmp_path / "package.json").write_text('{"name": "x"}')
    assert cli.main(["diff", files[0], str(tmp_path / "package.json")]) == 2
    assert "is not a results file or a baseline" in capsys.readouterr().err
