"""`onnx-conformance test`: the installed suite, from any folder."""

from collections.abc import Sequence
from pathlib import Path

import pytest

from onnx_conformance import registry


def run_pytest(arguments: Sequence[str]) -> int:
    suite = registry.folder("test_transforms")
    return pytest.main(
        [
            f"--config-file={Path(__file__).parent.with_name('suite') / 'pytest.ini'}",
            f"--rootdir={suite}",
            f"--confcutdir={suite}",
            "--import-mode=importlib",
            f"--override-ini=cache_dir={Path.cwd() / '.pytest_cache'}",
            *("-p", "onnx_conformance.plugin"),
            str(suite),
            *arguments,
        ]
    )
