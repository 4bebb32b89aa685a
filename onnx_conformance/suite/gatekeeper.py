"""The gate's view of a whole run: what changed, whether it was blind, and the baseline's update."""

from importlib.util import find_spec

from onnx_conformance import registry
from onnx_conformance.cases.catalogue import TEST_CASE_PREFIX, seed_families
from onnx_conformance.cases.user_models import cases_in
from onnx_conformance.gate import Baseline, RunDiff, blindness, locked
from onnx_conformance.registry import DRAW_PREFIX
from onnx_conformance.results import Result
from onnx_conformance.results.findings import counted
from onnx_conformance.results.judgement import USER_MODELS
from onnx_conformance.suite.flags import has_default_draws, path_option, seed_of
from onnx_conformance.suite.ledger import Ledger
from onnx_conformance.suite.session import Session

_NAMES_SHOWN = 10


class Gatekeeper:
    def __init__(self, session: Session, ledger: Ledger, is_whole: bool) -> None:
        self._session, self._ledger, self._is_whole = session, ledger, is_whole
        self._most = None if session.config.get_verbosity() > 0 else _NAMES_SHOWN
        self.baseline = Baseline(ledger.known) if session.baseline is None else session.baseline
        models = path_option(session.config, "models")
        self._models = None if models is None else {case.name for case in cases_in(models)}

    def blind_spots(self) -> list[str]:
        session, results = self._session, self._ledger.results
        if session.baseline is None:
            return []
        lost = (entry.case for entry in self.baseline if self._is_lost_model(entry))
        spots = blindness.lost_models(lost, self._models)
        # A baseline in `addopts` says nothing about a run of the project's other tests.
        is_typed = any("--baseline" in str(it) for it in session.config.invocation_params.args)
        if results or (is_typed and not self._ledger.goldens):
            blind = blindness.nothing_gated(results, self.baseline, seed_of(session.config))
            spots += [blind] if blind else []
        return spots

    def update(self) -> list[str]:
        """Reads the file anew, since another run may have updated it meanwhile."""
        session, results = self._session, self._ledger.results
        path = path_option(session.config, "baseline")
        assert path is not None
        with locked(path):
            old = Baseline.read(path) if path.exists() else self.baseline
            gone = self._gone(old)
            new = old.updated(results, gone)
            new.optimizer = session.spec
            new.write(path)
        changes = RunDiff.between(old, results, gone)
        lines = changes.lines(self._most) if len(old) else []
        if changes.worse:
            lines.append(f"accepted {counted(len(changes.worse), 'regression')}, named as worse")
        return [*lines, f"baseline: recorded {len(results)} cases in {path}"]

    def summary(self, has_failed: bool) -> list[str]:
        """A run that fails does not advise an update, which would accept its regressions."""
        session, ledger = self._session, self._ledger
        steady = [it for it in ledger.results if it.key not in ledger.unsteady]
        changes = RunDiff.between(self.baseline, steady, self._gone(self.baseline))
        lines = changes.lines(self._most)
        advises = session.baseline is not None and not has_failed
        if changes.better and advises:
            advice = "run with --update-baseline to keep it so"
            lines.append(f"{_cases_are(len(changes.better))} better than in the baseline: {advice}")
        if changes.new:
            advice = ": --update-baseline adds them" if advises else ""
            unrecorded = _cases_are(len(changes.new))
            lines.append(f"warning: {unrecorded} not in the baseline, and cannot fail{advice}")
        if ledger.unsteady:
            unsteady = _cases_are(len(ledger.unsteady))
            lines.append(f"warning: {unsteady} faulty in some calls only: -rx names them")
        if self.baseline.optimizer not in (None, session.spec):
            lines.append(f"warning: the baseline was recorded for {self.baseline.optimizer}")
        gated = counted(len(ledger.results) - len(changes.new), "case")
        known = counted(sum(it.is_fault and self.is_known(it) for it in steady), "known fault")
        return [*lines, f"gate: {gated} gated, {len(changes.new):,} not gated; {changes}; {known}"]

    def is_known(self, result: Result) -> bool:
        entry = self.baseline.get(*result.key)
        is_same = entry is not None and entry.verdict == result.verdict
        return is_same or result.key in self._ledger.unsteady

    def _gone(self, baseline: Baseline) -> list[Result]:
        """The entries that this run would have recorded anew, had their cases still existed."""
        ran = {result.key for result in self._ledger.results}
        # Draws of another seed or profile, and the user's own strategies, replace nothing.
        is_default = has_default_draws(self._session.config)
        ours = {*registry.transform_names(), *seed_families()} if is_default else set()
        has_torch = find_spec("torch") is not None

        def is_swept(entry: Result) -> bool:
            if entry.transform not in ours:
                return self._models is not None and self._is_lost_model(entry)
            if entry.case.startswith(DRAW_PREFIX):
                return entry.transform in self._ledger.drawn
            needs_torch = entry.case.startswith(TEST_CASE_PREFIX) and DRAW_PREFIX in entry.case
            return self._is_whole and (has_torch or not needs_torch)

        return [entry for entry in baseline if entry.key not in ran and is_swept(entry)]

    def _is_lost_model(self, entry: Result) -> bool:
        is_missing = entry.transform == USER_MODELS and entry.case not in (self._models or ())
        return is_missing and self._session.selection.has_user_model(*entry.key)


def _cases_are(count: int) -> str:
    return f"{counted(count, 'case')} {'is' if count == 1 else 'are'}"
