import re

import pytest

from onnx_conformance import cli, registry
from onnx_conformance.cases.catalogue import cases_of, seed_families
from onnx_conformance.cases.context import contexts
from onnx_conformance.gate import Baseline
from onnx_conformance.protos.walk import opset_of
from onnx_conformance.results import Result, target
from onnx_conformance.suite.selection import stems_in
from tests.suite.running import SHIPPED, gemm_optimizer, run_gemm_tests, run_suite

CASE = ("fuse_gemm_gemm", "oblong_weights")


def collected(folder, *arguments):
    output = run_suite(folder, "--collect-only", *arguments).output
    return [line for line in output.splitlines() if "::" in line]


def test_no_case_is_named_after_a_transform():
    """Or else `-k` would pass it over, since it imports only the transforms that it names."""
    owners = [*registry.transform_names(), *seed_families()]
    names = [case.name for it in owners for case in cases_of(it)] + [it.name for it in contexts()]
    assert [name for name in names if stems_in(name.lower())] == []


def test_a_keyword_imports_no_other_familys_cases(tmp_path):
    (tmp_path / "spy.py").write_text(
        "import sys\ndef pytest_collection_finish():\n    print(*sys.modules)\n"
    )
    words = ("-p", "spy", "--collect-only", "-k", "fuse_gemm and not varied")
    output = run_suite(tmp_path, *words, command=SHIPPED, cwd=tmp_path).output
    imported = set(re.findall(r"generators\.([a-z]\w+)\.", output))
    assert imported - {"contexts", "test_cases", "variations"} == {"fuse_gemm"}


def test_keywords_still_match_classes_tests_and_cases(tmp_path):
    expression = "TestChains and golden and relus and opset_9 or GEMM_GEMM-oblong_weights"
    assert [it.partition("::")[2] for it in collected(tmp_path, "-k", expression)] == [
        "TestChains::test_golden[fuse_relus-opset_9]",
        "TestFuseGemm::test_rewrite[fuse_gemm_gemm-oblong_weights]",
        "TestFuseGemm::test_golden[fuse_gemm_gemm-oblong_weights]",
    ]


def test_a_test_id_from_another_installation_runs_alone(tmp_path):
    test = "../lib/test_fuse_gemm.py::TestFuseGemm::test_rewrite[fuse_gemm_gemm-oblong_weights]"
    run = run_suite(tmp_path, test, command=SHIPPED, cwd=tmp_path)
    assert (run.code, list(run.results)) == (0, [CASE])


@pytest.mark.parametrize("typo", ["--require=fuse_gem", "--transform=fuse_gem", "--case=oblong"])
def test_a_glob_that_matches_nothing_is_a_usage_error(tmp_path, typo):
    run = run_gemm_tests(tmp_path, f"--transform={CASE[0]}", f"--case={CASE[1]}", typo)
    assert run.code == pytest.ExitCode.USAGE_ERROR
    assert f"{typo} matches no" in run.output


def test_cases_are_fitted_to_a_target_and_the_rest_counted(tmp_path):
    (tmp_path / "picky.py").write_text(
        "def run(model):\n"
        "    assert model.opset_import[0].version == 13\n"
        "    assert not {'If', 'Loop', 'Relu'} & {it.op_type for it in model.graph.node}\n"
        "    return model\n"
    )
    target = ("--opset=13", "--without-ops=Relu", "-m", "not control_flow")
    words = ("--transform=fuse_not_where", "--optimizer=picky:run", "--in-process", *target)
    run = run_suite(tmp_path, *words, command=SHIPPED, cwd=tmp_path)
    assert run.code == 0, run.output
    assert any(case.startswith("draw_") for _, case in run.results)
    assert re.search(r"left out: \d+ cases \(.*deselected by -m", run.output)


def test_op_selects_the_models_that_hold_every_named_operator(tmp_path):
    (tmp_path / "picky.py").write_text(
        "from onnx_conformance.protos.walk import all_nodes\n"
        "def run(model):\n"
        "    nodes = [it for body in (model.graph, *model.functions) for it in all_nodes(body)]\n"
        "    assert {'Relu', 'LeakyRelu'} <= {it.op_type for it in nodes}\n"
        "    return model\n"
    )
    (tmp_path / "pyproject.toml").write_text('[tool.onnx-conformance]\nop = ["Relu"]\nrtol = 0.5')
    words = ("--transform=fuse_relus", "--optimizer=picky:run", "--in-process", "--op=LeakyRelu")
    run = run_suite(tmp_path, *words, command=SHIPPED, cwd=tmp_path)
    assert run.code == 0, run.output
    assert ("fuse_relus", "leaky_relu_first") in run.results
    assert "judged with rtol = 0.5 from pyproject.toml" in run.output


def test_an_opset_is_refused_where_the_installed_onnxruntime_does_not_load_it(monkeypatch, capsys):
    monkeypatch.setattr(target, "why_unrunnable", lambda it: "no" if opset_of(it) > 26 else None)
    assert cli.main(["show", "fuse_relus/opset_9", "--opset=27"]) == 2
    assert "only opsets 7 to 26" in capsys.readouterr().err


def test_a_spare_case_runs_only_where_it_is_named_or_recorded(tmp_path):
    (tmp_path / "sparing.py").write_text(
        "from onnx_conformance.suite import family\nfamily.is_spare = lambda *_: True\n"
    )
    Baseline([Result("fuse_relus", "opset_9", "equal")]).write(tmp_path / "known.json")
    words = ("-p", "sparing", "--collect-only", "--transform=fuse_relus")
    for more, count in {"-x": 0, "-kopset_9": 1, "--baseline=known.json": 1}.items():
        output = run_suite(tmp_path, *words, more, command=SHIPPED, cwd=tmp_path).output
        assert output.count("::test_rewrite[") == count


def test_a_marker_selects_by_what_a_model_holds(tmp_path):
    tests = collected(tmp_path, "--transform=fuse_relus", "-k", "rewrite", "-m", "float16")
    assert [it.partition("-")[2] for it in tests] == ["branch_reads_the_first_in_float16]"]


def test_a_run_with_nothing_left_is_not_green(tmp_path, monkeypatch):
    run = run_gemm_tests(tmp_path, "-k", "oblong_weights or two_gemms_become", "--without-ops=Gemm")
    assert run.code == 1
    assert "left out: 1 case (1 hold Gemm)" in run.output

    monkeypatch.setenv("GEMM_FLAW", "declines")
    optimizer = (gemm_optimizer("from_environment"), "--in-process")
    run = run_gemm_tests(tmp_path, "-k", "oblong_weights", *optimizer)
    assert run.code == 1
    assert "nothing was checked" in run.output
    assert "1 declined by the optimizer" in run.output


@pytest.mark.parametrize("flag", ["--opset=99", "--without-ops=Gemn", "--op=gemm"])
def test_an_unusable_target_is_one_line_and_exit_2(tmp_path, flag):
    run = run_gemm_tests(tmp_path, flag)
    assert (run.code, len(run.output.strip().splitlines())) == (2, 1)


def test_reach_names_the_passes_that_never_fired(tmp_path):
    words = ("--case=oblong_weights", gemm_optimizer("in_passes"), "--in-process", "--reach")
    output = run_gemm_tests(tmp_path, *words).output
    assert "fired: fuse in 1 case\nnever fired: idle" in output


def test_show_prints_a_case_its_result_and_the_verdict(capsys):
    assert cli.main(["show", "fuse_gemm_gemm/square_weights+if_body"]) == 0
    assert "= If " in capsys.readouterr().out
    faulty = (gemm_optimizer("without_second_alpha"), "--in-process")
    assert cli.main(["show", "fuse_gemm_gemm/second_has_alpha", *faulty]) == 1
    output = capsys.readouterr().out
    assert output.count("= Gemm") == 3
    assert "\nvalues: output y" in output
    assert cli.main(["show", "fuse_gemm_gemm/oblong_weight"]) == 2
    assert "did you mean oblong_weights?" in capsys.readouterr().err
