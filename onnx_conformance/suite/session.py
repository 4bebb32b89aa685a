"""What the tests of one process share: the optimizers, the rules, the baseline and the goldens."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import pytest

from onnx_conformance import registry
from onnx_conformance.cases import Case
from onnx_conformance.cases.traits import TRAITS, traits_of
from onnx_conformance.errors import UsageError
from onnx_conformance.files.relative import with_relative_paths
from onnx_conformance.gate import Baseline, Header
from onnx_conformance.gate.flaky import FlakySearch
from onnx_conformance.goldens import GoldenStore
from onnx_conformance.optimizers import (
    KNOWN_OPTIMIZERS,
    REFERENCE,
    Optimizer,
    open_optimizer,
)
from onnx_conformance.optimizers.checkout import open_checkout
from onnx_conformance.optimizers.on_runtime import OnRuntime
from onnx_conformance.options.flags import words_for
from onnx_conformance.options.groups import OptimizerOptions, RuntimeOptions
from onnx_conformance.options.project import with_settings
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.process.interpreters import find_python
from onnx_conformance.results import Result
from onnx_conformance.results.cache import VerdictCache
from onnx_conformance.results.judgement import Attempt
from onnx_conformance.results.target import LeftOut, Target
from onnx_conformance.runtimes.spec import KNOWN_RUNTIMES, chosen_runtime, find_runtime, in_checkout
from onnx_conformance.suite.flags import cache_folder, path_option
from onnx_conformance.suite.lookahead import Lookahead
from onnx_conformance.suite.notes import Notes
from onnx_conformance.suite.selection import Selection
from onnx_conformance.triage import Triage

_KNOWN = (REFERENCE, *KNOWN_OPTIMIZERS, *KNOWN_RUNTIMES)
_BASELINE_FOR_WORKERS, _FLAGS_FOR_WORKERS = "conformance_baseline", "conformance_flags"
_REPEATED = (
    *(it.name for it in (*OptimizerOptions.declared(), *RuntimeOptions.declared())),
    *("in_process", "models", "golden_dir", "baseline", "against", "against_python"),
)


class Session:
    def __init__(self, config: pytest.Config) -> None:
        self.config, self.options = config, with_settings("test", config.option)
        values = vars(self.options)
        self.rules, self.target = Rules.among(values).checked(), Target.among(values).checked()
        self.runtime = chosen_runtime(values)
        if self.runtime is not None:
            self.options.runtime = self.runtime.spec  # As a baseline names it.
        self.spec: str = self.options.optimizer or self.options.runtime or REFERENCE
        self.selection = Selection(config)
        self.baseline = self._read_baseline()
        self.goldens = self._golden_store()
        self.cache = VerdictCache(cache_folder(config))
        self.lookahead = Lookahead(self.rules)
        self.flaky_search = FlakySearch(self.cache)
        self.has_regression = False
        """Whether a fault has shown that no repeat of the other optimizer has."""
        self.triages: dict[object, Triage] = defaultdict(Triage)
        self.notes = Notes()
        """What belongs to no one test."""
        self._opened: list[tuple[object, Optimizer]] = []

    @cached_property
    def optimizer(self) -> Optimizer:
        return self.opened(self.options.optimizer)

    @cached_property
    def against(self) -> Optimizer | None:
        options = self.options
        if options.against is None and options.against_python is None:
            return None
        spec, python = options.against or self.spec, options.against_python
        timeout, folder = options.optimizer_timeout, os.path.expanduser(spec)  # noqa: PTH111
        is_checkout = spec not in _KNOWN and os.path.isdir(folder)  # noqa: PTH112
        runtime, other = self.runtime, None
        if runtime is not None and options.optimizer is None:
            python = python or (runtime.python if is_checkout else None)
            runtime = find_runtime(runtime.spec if is_checkout else spec, python, runtime.timeout)
            runtime = in_checkout(runtime, Path(folder)) if runtime and is_checkout else runtime
        elif is_checkout:
            python = find_python(python or options.optimizer_python or sys.executable)
            other = open_checkout(Path(folder), options.optimizer, python, timeout)
        else:
            other = open_optimizer(spec, python, timeout)
        other = OnRuntime(runtime, other) if runtime else other
        assert other is not None
        self._opened.append((other, other))
        return other

    def opened(self, given: Optimizer | str | Callable[..., Any] | None) -> Optimizer:
        """What the `optimizer` fixture gave, which a user may have overridden."""
        if isinstance(given, Optimizer):
            return given
        for known, optimizer in self._opened:
            if known == given:
                return optimizer
        if not isinstance(given, str | None) and not callable(given):
            kind = type(given).__name__
            raise UsageError(f"the optimizer must be a function or a spec, not a {kind}")
        options = self.options
        in_process = options.in_process or self.is_debugging
        optimizer = open_optimizer(
            given, options.optimizer_python, options.optimizer_timeout, in_process, self.runtime
        )
        self._opened.append((given, optimizer))
        return optimizer

    @property
    def is_debugging(self) -> bool:
        return any(getattr(self.options, name, False) for name in ("usepdb", "trace"))

    @property
    def is_plain_reference(self) -> bool:
        """It may miss rewrites at another opset, or where it may not fold the weights."""
        is_plain = not self.rules.strict_initializers and self.target.opset is None
        return self.spec == REFERENCE and is_plain and self.runtime is None

    @property
    def is_gate(self) -> bool:
        return not self.options.update_baseline and bool(self.options.baseline or self.against)

    def entry_for(self, tried: Attempt) -> Result | None:
        return (
            None if self.baseline is None else self.baseline.get(tried.transform, tried.case.name)
        )

    def is_required(self, transform: str) -> bool:
        return any(fnmatchcase(transform, glob) for glob in self.options.require)

    @cached_property
    def fits_cases(self) -> bool:
        return bool(self.target or self._asks_for_traits)

    def fit(self, case: Case, item: pytest.Item) -> Case:
        """The case as `--opset`, `--without-ops` and `-m` have it. Raises `LeftOut`."""
        case = self.target.fit(case, self.rules, self.cache)
        if self._asks_for_traits:
            marks = {*self.traits_asked_of(case), *(mark.name for mark in item.iter_markers())}
            if not self.selection.markers.holds(marks.__contains__):
                raise LeftOut("deselected by -m")
        return case

    def traits_asked_of(self, case: Case) -> set[str]:
        """Only those that `-m` names become markers, since `-k` would match them too."""
        asked = self._asks_for_traits
        return traits_of(case.model()) & asked if asked else set()

    def close(self) -> None:
        with self.lookahead.stopping():
            for _, optimizer in self._opened:
                optimizer.close()
        self.cache.close()

    def totals(self) -> Notes:
        self.notes.cache_hits, self.notes.cache_misses = self.cache.hits, self.cache.misses
        return self.notes

    @cached_property
    def flags(self) -> list[str]:
        """Those that bear on a case's outcome, with paths from the controller's folder."""
        if hasattr(self.config, "workerinput"):
            return list(self.config.workerinput[_FLAGS_FOR_WORKERS])
        words = [*words_for("test", {name: getattr(self.options, name) for name in _REPEATED})]
        for name in ("profile", "seed"):  # These two are hypothesis's own.
            if value := getattr(self.options, f"hypothesis_{name}", None):
                words.append(f"--hypothesis-{name}={value}")
        return list(map(with_relative_paths, [*words, *self.rules.flags(), *self.target.flags()]))

    def for_worker(self) -> dict[str, Any]:
        given: dict[str, Any] = {_FLAGS_FOR_WORKERS: self.flags}
        if self.baseline is not None:
            entries = [entry.to_json() for entry in self.baseline]
            given[_BASELINE_FOR_WORKERS] = entries, msgspec.to_builtins(self.baseline.header)
        return given

    @cached_property
    def _asks_for_traits(self) -> set[str]:
        return self.selection.markers.words & TRAITS.keys()

    def _read_baseline(self) -> Baseline | None:
        if hasattr(self.config, "workerinput"):
            given = self.config.workerinput.get(_BASELINE_FOR_WORKERS)
            return given and Baseline(*msgspec.convert(given, tuple[list[Result], Header]))
        if (path := path_option(self.config, "baseline")) is None:
            return None
        is_first = self.options.update_baseline and not path.exists()
        header = Header(opset=self.target.opset, runtime=self.options.runtime)
        return Baseline(header=header) if is_first else Baseline.read(path)

    def _golden_store(self) -> GoldenStore | None:
        folder = path_option(self.config, "golden_dir")
        if folder is None and self.is_plain_reference:
            folder = registry.folder("golden")
        return None if folder is None else GoldenStore(folder)


SESSION_KEY = pytest.StashKey[Session]()


def session_of(config: pytest.Config) -> Session:
    return config.stash[SESSION_KEY]
