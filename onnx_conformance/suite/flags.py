"""The suite's command-line options and hypothesis profiles."""

from contextlib import suppress
from pathlib import Path

import hypothesis
import pytest

from onnx_conformance.cases.draws import DRAWS
from onnx_conformance.optimizers import KNOWN_OPTIMIZERS, REFERENCE
from onnx_conformance.oracle.rules import add_rule_flags
from onnx_conformance.results.target import add_target_flags
from onnx_conformance.runtimes.spec import add_runtime_flags


def add_flags(parser: pytest.Parser) -> None:
    for profile, draws in DRAWS.items():
        hypothesis.settings.register_profile(profile, max_examples=draws, deadline=None)

    add = parser.getgroup("onnx-conformance").addoption
    add(
        "--optimizer",
        metavar="SPEC",
        help=f"{REFERENCE} (default), {', '.join(KNOWN_OPTIMIZERS)}, module:function,"
        " path/file.py:function or 'cmd:prog {input} {output}'",
    )
    add("--optimizer-python", metavar="PATH", help="run the optimizer under another interpreter")
    add("--optimizer-timeout", type=float, metavar="SECONDS", help="time limit for one call")
    add("--in-process", action="store_true", help="no worker, for debuggers, prints and coverage")
    for flag, meaning in {
        "--transform": "select these transforms",
        "--case": "select these cases",
        "--require": "these transforms must be applied",
    }.items():
        add(flag, action="append", default=[], metavar="GLOB", help=f"{meaning}; repeatable")
    add(
        "--against",
        metavar="SPEC|DIR",
        help="fail only on what is worse than under this optimizer, or in this checkout",
    )
    add("--against-python", metavar="PATH", help="run that one under another interpreter")
    add("--baseline", type=Path, metavar="FILE", help="fail only on what is worse than this file")
    add("--update-baseline", action="store_true", help="record this run in the baseline")
    add("--golden-dir", type=Path, metavar="DIR", help="hold the optimizer's results against these")
    add("--update-golden", action="store_true", help="store sound results as the goldens")
    add(
        "--models",
        type=Path,
        metavar="DIR",
        help="add the .onnx and .onnxtxt files in DIR as cases",
    )
    add("--results", type=Path, metavar="FILE", help="write each case's result as JSON")
    add("--artifacts", type=Path, metavar="DIR", help="write a reproducer for each fault")
    add("--reach", action="store_true", help="say which of the optimizer's passes fired")
    add("--cache-dir", type=Path, metavar="DIR", help="keep verdicts here, not in pytest's cache")
    add("--no-cache", action="store_true", help="judge every result anew")
    add_runtime_flags(add)
    add_rule_flags(add)
    add_target_flags(add)


def cache_folder(config: pytest.Config) -> Path | None:
    if config.option.no_cache:
        return None
    if (folder := path_option(config, "cache_dir")) is None and hasattr(config, "cache"):
        with suppress(OSError):
            return config.cache.mkdir("onnx-conformance")
    return folder


def path_option(config: pytest.Config, name: str) -> Path | None:
    """The shell does not expand a `~` that follows `=`."""
    path: Path | None = config.getoption(name)
    return None if path is None else config.invocation_params.dir / path.expanduser()


def profile_of(config: pytest.Config) -> str:
    return config.getoption("hypothesis_profile", None) or "quick"


def draw_count(config: pytest.Config) -> int:
    return hypothesis.settings.get_profile(profile_of(config)).max_examples


def seed_of(config: pytest.Config) -> str | None:
    seed: str | None = config.getoption("hypothesis_seed", None)
    return seed


def has_default_draws(config: pytest.Config) -> bool:
    return profile_of(config) == "quick" and seed_of(config) is None


def check_profile(config: pytest.Config) -> None:
    try:
        draw_count(config)
    except hypothesis.errors.InvalidArgument:
        choices = " or ".join(DRAWS)
        raise pytest.UsageError(
            f"no hypothesis profile {profile_of(config)!r}: use {choices}"
        ) from None
