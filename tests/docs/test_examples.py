import re
import shutil
from pathlib import Path

import pytest

from onnx_conformance import __version__
from tests.docs.pages import blocks, run_page, shows
from tests.systems import not_on_windows

ROOT = Path(__file__).parents[2]
NEEDS_A_CHECKOUT = ROOT / "CONTRIBUTING.md"
PAGES = [NEEDS_A_CHECKOUT, *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = ("onnx_conformance", "generators", "transforms", "test_transforms", "golden", "tests")


@not_on_windows("sh, for which the examples are written")
@pytest.mark.parametrize("page", [it for it in PAGES if blocks(it)], ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path):
    if page == NEEDS_A_CHECKOUT:
        for folder in (*SOURCES, "benchmarks", "scripts"):
            shutil.copytree(ROOT / folder, tmp_path / folder)
        for file in ("conftest.py", "pyproject.toml"):
            shutil.copy(ROOT / file, tmp_path)
    run_page(page, tmp_path)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "CHANGELOG.md", *PAGES], ids=lambda page: page.stem
)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings]
            assert anchor in slugs


def test_shown_output_may_differ_only_in_numbers_and_what_it_leaves_out():
    printed = "12 cases\nvalues: expected -1.5e-07, got 3\nagain: this"
    assert shows("...\nvalues: expected 0.25, ...\nagain: this\n", printed)
    assert not shows("equal: expected 0.25, ...", printed)
    assert not shows("again: ... values", printed)


def test_the_changelog_starts_with_this_version():
    releases = re.findall(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)
    assert releases[0] == __version__
