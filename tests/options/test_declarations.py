import inspect
from argparse import ArgumentParser
from pathlib import Path

import pytest

from onnx_conformance import compare, optimize
from onnx_conformance.options.flags import add_options, options_of, words_for
from onnx_conformance.options.groups import COMMANDS_OF
from onnx_conformance.options.project import with_settings
from scripts import options_page

COMMANDS = sorted({command for commands in COMMANDS_OF.values() for command in commands})


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pyproject.toml").touch()
    return lambda text: Path("pyproject.toml").write_text(f"[tool.onnx-conformance]\n{text}")


def parsed(command, *words):
    parser = ArgumentParser()
    add_options(command, parser.add_argument)
    return with_settings(command, parser.parse_args(words))


def test_the_page_is_current():
    assert options_page.PAGE.read_text(encoding="utf-8") == options_page.render()


@pytest.mark.parametrize("command", COMMANDS)
def test_no_option_hides_another_of_its_name(command):
    declared = [
        it for group, takers in COMMANDS_OF.items() if command in takers for it in group.declared()
    ]
    assert len({it.name for it in declared}) == len({it.key for it in declared}) == len(declared)


@pytest.mark.parametrize(("command", "function"), [("compare", compare), ("optimize", optimize)])
def test_a_command_and_its_function_have_the_same_defaults(command, function):
    parameters, defaults = inspect.signature(function).parameters, vars(parsed(command))
    shared = {name for name in options_of(command) if name in parameters and defaults[name] != {}}
    assert {"rtol", "min_snr", "seed"} <= shared
    assert {it: parameters[it].default for it in shared} == {it: defaults[it] for it in shared}


@pytest.mark.parametrize(("function", "keyword"), [(compare, "rtoll"), (optimize, "runtime")])
def test_an_unknown_keyword_is_refused(function, keyword):
    with pytest.raises(TypeError, match=f"unexpected keyword argument '{keyword}'"):
        function("missing.onnx", **{keyword: 1})


def test_the_words_for_some_values_give_those_values_again():
    words = ["--rtol=0.0", "--allow=renamed", "--allow=retyped", "--op=Abs,Neg", "--lossy"]
    words += ["--no-strict-initializers", "--no-cache"]
    values = vars(parsed("test", *words))
    assert sorted(words_for("test", {it: values[it] for it in options_of("test")})) == sorted(words)


def test_a_flag_adds_to_a_list_and_replaces_a_single_value(project):
    project("require = 'a'\nopset = 13\noptimizer-python = 'env'\nrtol = 1\natol = 2")
    options = parsed("test", "--require=b", "--opset=17", "--rtol=3")
    assert (options.require, options.opset, options.rtol) == (("a", "b"), 17, 3)
    assert options.optimizer_python == Path.cwd() / "env"
    assert options.project_remark == "; with atol = 2 from pyproject.toml"


def test_the_optimizer_under_test_is_no_default_of_show_or_optimize(project):
    project("optimizer = 'onnxslim'\noptimizer-timeout = 5")
    assert parsed("hunt").optimizer == "onnxslim"
    assert parsed("show").optimizer is None
    assert (parsed("optimize").optimizers, parsed("optimize").optimizer_timeout) == ((), None)
