"""What the tests of one process share: the optimizers, the rules, the baseline and the goldens."""

from collections import Counter, defaultdict
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import pytest

from onnx_conformance import registry
from onnx_conformance.cases import Case
from onnx_conformance.cases.traits import TRAITS, traits_of
from onnx_conformance.errors import UsageError
from onnx_conformance.files.project import project_defaults
from onnx_conformance.gate import Baseline
from onnx_conformance.gate.unsteady import Unsteadiness
from onnx_conformance.goldens import GoldenStore
from onnx_conformance.optimizers import REFERENCE, Optimizer, open_optimizer
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.results import Result
from onnx_conformance.results.cache import VerdictCache
from onnx_conformance.results.target import LeftOut, Target
from onnx_conformance.suite.flags import cache_folder, path_option
from onnx_conformance.suite.lookahead import Lookahead
from onnx_conformance.suite.selection import Selection
from onnx_conformance.triage import Triage

_BASELINE_FOR_WORKERS = "conformance_baseline"


class Session:
    def __init__(self, config: pytest.Config) -> None:
        self.config, self.options = config, config.option
        for name, value in project_defaults().items():
            if name.startswith(("optimizer", "require")) and not config.getoption(name):
                setattr(self.options, name, value)
        self.rules, self.target = Rules.from_flags(self.options), Target.from_flags(self.options)
        self.spec: str = self.options.optimizer or REFERENCE
        self.selection = Selection(config)
        self.baseline = self._read_baseline()
        self.goldens = self._golden_store()
        self.cache = None if (folder := cache_folder(config)) is None else VerdictCache(folder)
        self.lookahead = Lookahead(self.rules)
        self.unsteadiness = Unsteadiness()
        self.triages: dict[object, Triage] = defaultdict(Triage)
        self.left_out: Counter[str] = Counter()
        """The fixed cases that collection left out, by reason."""
        self._opened: list[tuple[object, Optimizer]] = []

    @cached_property
    def optimizer(self) -> Optimizer:
        return self.opened(self.spec)

    @cached_property
    def against(self) -> Optimizer | None:
        options = self.options
        if options.against is None and options.against_python is None:
            return None
        spec = options.against or self.spec
        other = open_optimizer(spec, options.against_python, options.optimizer_timeout)
        self._opened.append((other, other))
        return other

    def opened(self, given: Optimizer | str | Callable[..., Any]) -> Optimizer:
        """What the `optimizer` fixture gave, which a user may have overridden."""
        if isinstance(given, Optimizer):
            return given
        for known, optimizer in self._opened:
            if known == given:
                return optimizer
        if not isinstance(given, str) and not callable(given):
            kind = type(given).__name__
            raise UsageError(f"the optimizer must be a function or a spec, not a {kind}")
        options = self.options
        in_process = options.in_process or self.is_debugging
        optimizer = open_optimizer(
            given, options.optimizer_python, options.optimizer_timeout, in_process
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
        return self.spec == REFERENCE and is_plain

    @cached_property
    def has_known_faults(self) -> bool:
        return any(entry.is_fault for entry in self.baseline or ())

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
        if self.cache is not None:
            self.cache.close()

    def totals(self) -> dict[str, Any]:
        """What belongs to no one test, as `Ledger.add_totals` takes it."""
        hits, misses = (self.cache.hits, self.cache.misses) if self.cache else (0, 0)
        return {"left_out": dict(self.left_out), "hits": hits, "misses": misses}

    def for_worker(self) -> dict[str, Any]:
        entries = None if self.baseline is None else [entry.to_json() for entry in self.baseline]
        return {_BASELINE_FOR_WORKERS: entries}

    @cached_property
    def _asks_for_traits(self) -> set[str]:
        return self.selection.markers.words & TRAITS.keys()

    def _read_baseline(self) -> Baseline | None:
        if hasattr(self.config, "workerinput"):
            entries = self.config.workerinput[_BASELINE_FOR_WORKERS]
            return None if entries is None else Baseline(map(Result.from_json, entries))
        if (path := path_option(self.config, "baseline")) is None:
            return None
        is_first = self.options.update_baseline and not path.exists()
        return Baseline(opset=self.target.opset) if is_first else Baseline.read(path)

    def _golden_store(self) -> GoldenStore | None:
        folder = path_option(self.config, "golden_dir")
        if folder is None and self.is_plain_reference:
            folder = registry.folder("golden")
        return None if folder is None else GoldenStore(folder)


SESSION_KEY = pytest.StashKey[Session]()


def session_of(config: pytest.Config) -> Session:
    return config.stash[SESSION_KEY]
