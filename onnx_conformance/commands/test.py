"""`onnx-conformance test`: the installed suite from any folder, or the tests that are named."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import pytest

from onnx_conformance import registry
from onnx_conformance.options.flags import options_of

_PLUGIN = ("-p", "onnx_conformance.plugin")
# Short options may be run together, as in `-vk`.
_TAKES_A_NAME = re.compile(r"-[qsvxl]*[kmpconrW]|--ignore|--deselect")
_SWITCHES = "|".join(it.key for it in options_of("test").values() if not it.metavar)
_TAKES_NOTHING = re.compile(rf"(-\w+|--(pdb|lf|ff|{_SWITCHES}|no-.*|.*=.*))")


def run_pytest(arguments: Sequence[str]) -> int:
    suite = registry.folder("test_transforms")
    words, named = list(arguments), []
    for place, (previous, word) in enumerate(zip(["", *arguments], arguments, strict=False)):
        if (test := _test_named(previous, word, suite)) is not None:
            words[place] = test
            named.append(Path(test.partition("::")[0]).resolve())
    if not all(path.is_relative_to(suite.resolve()) for path in named):
        # The user's own tests keep their project's settings.
        return pytest.main([*_PLUGIN, *words])
    # Before numpy loads: its threads spin as they start, and the cases' arrays are small.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    return pytest.main(
        [
            *_PLUGIN,
            f"--config-file={registry.SHIPPED_INI}",
            f"--rootdir={suite}",
            f"--confcutdir={suite}",
            "--import-mode=importlib",
            # The suite words its own failures, and pytest would rewrite all of hypothesis too.
            "--assert=plain",
            f"--override-ini=cache_dir={Path.cwd() / '.pytest_cache'}",
            *(() if named else _suite_for(arguments, suite)),
            *words,
        ]
    )


def _test_named(previous: str, word: str, suite: Path) -> str | None:
    """The file, folder or test id that a word names, unless it is an option or an option's value.

    An id of the suite may come from another installation, and so goes by its file's name.
    """
    file, separator, rest = word.partition("::")
    path = Path(file)
    if not word or word.startswith("-") or _TAKES_A_NAME.fullmatch(previous):
        return None
    if path.suffix == ".py":
        is_ours = not path.exists() and (suite / path.name).exists()
        return f"{suite / path.name}{separator}{rest}" if is_ours else word
    may_be_a_value = previous.startswith("-") and not _TAKES_NOTHING.fullmatch(previous)
    return word if path.is_dir() and not may_be_a_value else None


def _suite_for(arguments: Sequence[str], suite: Path) -> list[str]:
    """xdist sends a remote worker no path that it has not copied there, but it sends a name."""
    is_remote = any(argument.startswith("--tx") for argument in arguments)
    return ["--pyargs", registry.SUITE_PACKAGE] if is_remote else [str(suite)]
