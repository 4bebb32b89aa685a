import os
import subprocess
import sys
from pathlib import Path

import pytest

from onnx_conformance import assert_equivalent, registry
from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.files import load_model
from onnx_conformance.generators import test_cases
from onnx_conformance.protos.walk import operators
from onnx_conformance.rewrite import PRESETS, apply, load_transform
from scripts import catalogue_page

ROOT = Path(__file__).parents[2]
FAULT_MODELS = sorted((ROOT / "tests" / "models_that_break_optimizers").glob("*.onnxtxt"))
LOWERINGS = [it for it in registry.transform_names() if "npu" in load_transform(it).presets]


def assert_sound_and_settled(model):
    """Under each preset. Where they give the same result, it is compared once."""
    compared = []
    for preset in PRESETS:
        result = apply(model, preset=preset)
        if result not in compared:
            assert_equivalent(model, result)
            compared.append(result)
        assert apply(result, preset=preset).SerializeToString() == result.SerializeToString()
        if preset == "simplify":
            assert len(operators(result)) <= len(operators(model))


@pytest.mark.parametrize("name", test_cases.NAMES)
def test_on_a_test_case(name):
    assert_sound_and_settled(test_cases.load(name))


@pytest.mark.parametrize("path", FAULT_MODELS, ids=lambda path: path.stem)
def test_on_a_model_that_breaks_other_optimizers(path):
    assert_sound_and_settled(load_model(path))


@pytest.mark.parametrize("transform", registry.transform_names())
def test_on_the_cases_of_each_transform(transform):
    for case in cases_of(transform):
        if case.name not in test_cases.NAMES:
            try:
                assert_sound_and_settled(case.model())
            except AssertionError as error:
                error.add_note(case.name)
                raise


def test_simplify_leaves_at_most_165_of_the_233_nodes():
    models = [test_cases.load(name) for name in test_cases.NUMBERED]
    assert sum(len(operators(model)) for model in models) == 233
    assert sum(len(operators(apply(model))) for model in models) <= 165


@pytest.mark.parametrize("name", test_cases.NAMES)
def test_no_lowering_still_matches_after_npu(name):
    lowered = apply(test_cases.load(name), preset="npu")
    assert [it for it in LOWERINGS if apply(lowered, [it]) != lowered] == []


def test_the_bytes_do_not_depend_on_the_process():
    script = (
        "import hashlib\n"
        "from onnx_conformance.generators.test_cases import NAMES, load\n"
        "from onnx_conformance.rewrite import PRESETS, apply\n"
        "results = (apply(load(name), preset=it) for name in NAMES for it in PRESETS)\n"
        "print([hashlib.sha256(it.SerializeToString()).hexdigest() for it in results])"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second


def test_each_test_case_serves_a_transform():
    served = {case.name for name in registry.transform_names() for case in cases_of(name)}
    assert set(test_cases.NAMES) - served == set()


def test_each_family_has_its_test_file():
    families = {registry.family_of(name) for name in registry.transform_names()}
    for family in families:
        assert f'family = "{family}"' in (ROOT / f"test_transforms/test_{family}.py").read_text()


def test_the_catalogue_page_is_current():
    assert (ROOT / "docs" / "catalogue.md").read_text(encoding="utf-8") == catalogue_page.render()
