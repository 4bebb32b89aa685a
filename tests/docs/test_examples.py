import re
import shutil
from pathlib import Path

import pytest

from tests.docs.pages import blocks, run_page

ROOT = Path(__file__).parents[2]
PAGES = sorted((ROOT / "docs").glob("*.md"))
NEEDS_A_CHECKOUT = "adding-a-transform"
SOURCES = ("onnx_conformance", "generators", "transforms", "test_transforms", "golden", "tests")


@pytest.mark.parametrize("page", [it for it in PAGES if blocks(it)], ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path):
    if page.stem == NEEDS_A_CHECKOUT:
        for folder in (*SOURCES, "benchmarks", "scripts"):
            shutil.copytree(ROOT / folder, tmp_path / folder)
        for file in ("conftest.py", "pyproject.toml"):
            shutil.copy(ROOT / file, tmp_path)
    run_page(page, tmp_path)


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.stem)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings]
            assert anchor in slugs
