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
            *_suite_for(arguments, suite),
            *arguments,
        ]
    )


def _suite_for(arguments: Sequence[str], suite: Path) -> list[str]:
    """xdist sends a remote worker no path that it has not copied there, but it sends a name."""
    is_remote = any(argument.startswith("--tx") for argument in arguments)
    return ["--pyargs", registry.SUITE_PACKAGE] if is_remote else [str(suite)]


def isolating_arguments(folder: Path) -> list[str]:
    """Run the tests in this folder without the settings of any project around it."""
    return [
        f"--config-file={registry.SHIPPED_INI}",
        f"--rootdir={folder}",
        f"--confcutdir={folder}",
        "--import-mode=importlib",
    ]
