import onnx
import pytest

from onnx_conformance import UsageError
from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.suite.user_models import cases_in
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
    assert "again: onnx-conformance test -k " in run.output
    assert len(list((tmp_path / "faults" / "user_models").glob("*/repro.py"))) == 1


def test_files_with_one_stem_stay_apart(tmp_path):
    for name in ("net.onnx", "net.onnxtxt", "other.onnx", "notes.txt"):
        (tmp_path / name).touch()
    assert [case.name for case in cases_in(tmp_path)] == ["net.onnx", "net.onnxtxt", "other"]


@pytest.mark.parametrize("folder", ["missing", "."])
def test_a_folder_without_models_is_a_usage_error(tmp_path, folder):
    with pytest.raises(UsageError):
        cases_in(tmp_path / folder)


def test_a_users_own_suite_is_repeated_with_pytest(tmp_path):
    suite = tmp_path / "suite"
    suite.mkdir()
    (suite / "pytest.ini").write_text("[pytest]\naddopts = -p onnx_conformance.plugin")
    (suite / "test_own.py").write_text(
        "from onnx_conformance.cases.catalogue import cases_of\n"
        "def test_own(conformance):\n"
        "    cases = {it.name: it for it in cases_of('fuse_gemm_gemm')}\n"
        "    conformance.check('own', cases['second_has_alpha'])\n"
    )
    run = run_suite(tmp_path, gemm_optimizer("without_second_alpha"), cwd=suite)
    assert "again: pytest -k " in run.output
