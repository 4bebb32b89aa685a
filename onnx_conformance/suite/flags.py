"""The suite's command-line options and hypothesis profiles."""

from contextlib import suppress
from pathlib import Path

import hypothesis
import pytest

from onnx_conformance.cases.draws import DRAWS
from onnx_conformance.options.flags import add_options


def add_flags(parser: pytest.Parser) -> None:
    for profile, draws in DRAWS.items():
        hypothesis.settings.register_profile(profile, max_examples=draws, deadline=None)

    add_options("test", parser.getgroup("onnx-conformance").addoption)


def cache_folder(config: pytest.Config) -> Path | None:
    if config.option.no_cache:
        return None
    if (folder := path_option(config, "cache_dir")) is None and hasattr(config, "cache"):
        with suppress(OSError):
            return config.cache.mkdir("onnx-conformance")
    return folder


def path_option(config: pytest.Config, name: str) -> Path | None:
    """From where pytest was started, since a test may change the working directory."""
    path: Path | None = config.getoption(name)
    return None if path is None else config.invocation_params.dir / path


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
