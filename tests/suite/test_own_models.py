import onnx
import pytest

from onnx_conformance import UsageError, cli
from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.cases.user_models import cases_in
from onnx_conformance.files.shell import command_line
from tests.suite.running import SHIPPED, gemm_optimizer, run_suite


def case_model(name):
    return next(case for case in cases_of("fuse_gemm_gemm") if case.name == name).model()


def test_the_users_models_join_the_gate(tmp_path):
    (tmp_path / "models" / "old").mkdir(parents=True)
    onnx.save(case_model("square_weights"), tmp_path / "models" / "fine.onnxtxt")
    onnx.save(case_model("second_has_alpha"), tmp_path / "models" / "old" / "größe 2.ONNX")
    (tmp_path / "models" / "empty.onnx").touch()

    arguments = ("--models=models", "-k", "user_models", gemm_optimizer("without_second_alpha"))
    run = run_suite(tmp_path, *arguments, "--artifacts=faults", command=SHIPPED, cwd=tmp_path)
    assert {key: result["verdict"] for key, result in run.results.items()} == {
        ("user_models", "fine"): "equal",
        ("user_models", "old/größe 2"): "values",
    }
    assert "empty.onnx: " in run.output
    words = ["onnx-conformance", "test", "--transform=user_models", "--case=old/größe 2"]
    assert f"again: {command_line(words)}" in run.output
    assert len(list((tmp_path / "faults" / "user_models").glob("*/repro.py"))) == 1


def test_show_prints_a_users_model(tmp_path, capsys):
    onnx.save(case_model("square_weights"), tmp_path / "net.onnx")
    assert cli.main(["show", "user_models/net", f"--models={tmp_path}"]) == 0
    assert capsys.readouterr().out.count("= Gemm") == 2


def test_files_with_one_stem_stay_apart(tmp_path):
    for name in ("net.onnx", "net.onnxtxt", "other.onnx", "notes.txt"):
        (tmp_path / name).touch()
    assert [case.name for case in cases_in(tmp_path)] == ["net.onnx", "net.onnxtxt", "other"]


@pytest.mark.parametrize("folder", ["missing", "."])
def test_a_folder_without_models_is_a_usage_error(tmp_path, folder):
    with pytest.raises(UsageError):
        cases_in(tmp_path / folder)


def test_a_recorded_model_that_is_gone_or_renamed_fails_the_gate(tmp_path):
    def gate(*arguments):
        words = ("--transform=user_models", "--baseline=b.json", "--optimizer=copy:deepcopy")
        return run_suite(
            tmp_path, *words, "--in-process", *arguments, command=SHIPPED, cwd=tmp_path
        )

    (folder := tmp_path / "models").mkdir()
    for name in ("kept.onnx", "net.onnx", "removed.onnx"):
        onnx.save(case_model("square_weights"), folder / name)
    assert gate("--models=models", "--update-baseline").code == 0
    (folder / "removed.onnx").rename(folder / "added.onnx")
    onnx.save(case_model("square_weights"), folder / "net.onnxtxt")

    run = gate("--models=models")
    assert run.code == 1
    assert "'removed' is gone from --models" in run.output
    assert "net.onnx and net.onnxtxt share a stem" in run.output
    assert gate("--models=models", "--case=kept").code == 0
    assert "add --models=DIR" in gate().output
    assert "gone: user_models/removed" in gate("--models=models", "--update-baseline").output
