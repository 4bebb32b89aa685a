"""`onnx-conformance test`: the installed suite, from any folder."""

from collections.abc import Sequence
from pathlib import Path

import pytest

from onnx_conformance import registry


def run_pytest(arguments: Sequence[str]) -> int:
    suite = registry.folder("test_transforms")
    return pytest.main(
        [
            *isolating_arguments(suite),
            f"--override-ini=cache_dir={Path.cwd() / '.pytest_cache'}",
            *("-p", "onnx_conformance.plugin"),
            str(suite),
            *arguments,
        ]
    )


def isolating_arguments(folder: Path) -> list[str]:
    """Run the tests in this folder without the settings of any project around it."""
    return [
        f"--config-file={Path(__file__).parent.with_name('suite') / 'pytest.ini'}",
        f"--rootdir={folder}",
        f"--confcutdir={folder}",
        "--import-mode=importlib",
    ]
