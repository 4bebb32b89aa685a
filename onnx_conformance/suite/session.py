"""What the tests of one run share: the optimizer, the baseline and the goldens."""

import shlex
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import pytest

from onnx_conformance import registry
from onnx_conformance.errors import UsageError
from onnx_conformance.gate import Baseline, Decision, decide
from onnx_conformance.goldens import GoldenStore
from onnx_conformance.optimizers import REFERENCE, Optimizer, open_optimizer
from onnx_conformance.results import Result
from onnx_conformance.suite.flags import path_option
from onnx_conformance.suite.unsteady import Unsteadiness

# The options that a result depends on, and that a command must therefore repeat.
_REPEATED = (
    "optimizer_python",
    "optimizer_timeout",
    "models",
    "hypothesis_profile",
    "hypothesis_seed",
)
_BASELINE_FOR_WORKERS = "conformance_baseline"


class Session:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.options = config.option
        self.is_reference = self.options.optimizer == REFERENCE
        self.baseline = self._read_baseline()
        self.unsteadiness = Unsteadiness(self.baseline)
        self.goldens = golden_store(config)
        if self.options.update_golden and self.goldens is None:
            raise UsageError(
                "--update-golden needs --golden-dir for any optimizer but the reference"
            )

    @cached_property
    def subject(self) -> Optimizer:
        options = self.options
        return open_optimizer(
            options.optimizer, options.optimizer_python, options.optimizer_timeout
        )

    def close(self) -> None:
        if "subject" in vars(self):
            self.subject.close()

    def decide(self, result: Result) -> Decision:
        baseline = Baseline([result]) if self.options.update_baseline else self.baseline
        return decide(result, baseline, self._is_required(result.transform))

    def is_missing_required(self, result: Result) -> bool:
        return result.structure == "missed" and self._is_required(result.transform)

    def command_for(self, transform: str, case: str, is_a_miss: bool) -> str:
        """The shell line that runs one case again."""
        is_shipped = self.config.inipath == registry.SHIPPED_INI
        words = ["onnx-conformance", "test"] if is_shipped else ["pytest"]
        words += ["-k", " and ".join(keywords_in(f"{transform} {case}"))]
        if not self.is_reference:
            words.append(f"--optimizer={self.options.optimizer}")
        for name in _REPEATED:
            if (value := getattr(self.options, name, None)) is not None:
                words.append(f"--{name.replace('_', '-')}={value}")
        if self.options.strict_initializers:
            words.append("--strict-initializers")
        if is_a_miss and not self.is_reference:
            words.append(f"--require={transform}")
        return shlex.join(words)

    def for_worker(self) -> dict[str, Any]:
        entries = None if self.baseline is None else [entry.to_json() for entry in self.baseline]
        return {_BASELINE_FOR_WORKERS: entries}

    def _is_required(self, transform: str) -> bool:
        if _is_the_plain_reference(self.config) and transform in registry.transform_names():
            return True
        return any(fnmatchcase(transform, glob) for glob in self.options.require)

    def _read_baseline(self) -> Baseline | None:
        if hasattr(self.config, "workerinput"):
            entries = self.config.workerinput[_BASELINE_FOR_WORKERS]
            return None if entries is None else Baseline(map(Result.from_json, entries))
        path = path_option(self.config, "baseline")
        if path is None:
            if self.options.update_baseline:
                raise UsageError("--update-baseline needs --baseline=FILE")
            return None
        is_first = self.options.update_baseline and not path.exists()
        return Baseline() if is_first else Baseline.read(path)


def golden_store(config: pytest.Config) -> GoldenStore | None:
    folder = path_option(config, "golden_dir")
    if folder is None and _is_the_plain_reference(config):
        folder = registry.folder("golden")
    return None if folder is None else GoldenStore(folder)


def _is_the_plain_reference(config: pytest.Config) -> bool:
    """With strict initializers it may not fold the TestCases' weights, and so misses rewrites."""
    return config.option.optimizer == REFERENCE and not config.option.strict_initializers


def keywords_in(text: str) -> list[str]:
    """The parts of a text that `-k` takes as words."""
    is_plain = (it if it.isascii() and (it.isalnum() or it in "_+-./") else " " for it in text)
    return [word for word in "".join(is_plain).split() if word not in ("and", "or", "not")]
