"""The gate's view of a whole run: what changed, what went unchecked, and the baseline's update."""

from dataclasses import replace
from importlib.util import find_spec

from onnx_conformance.cases.catalogue import TEST_CASE_PREFIX
from onnx_conformance.cases.user_models import cases_in
from onnx_conformance.gate import Baseline, RunDiff, locked, unchecked
from onnx_conformance.gate.baseline import UNNAMED
from onnx_conformance.gate.decision import new_faults, suite_transforms
from onnx_conformance.registry import DRAW_PREFIX
from onnx_conformance.results import Result
from onnx_conformance.results.findings import counted
from onnx_conformance.results.judgement import USER_MODELS
from onnx_conformance.suite.flags import has_default_draws, path_option, seed_of
from onnx_conformance.suite.notes import Notes
from onnx_conformance.suite.session import Session

_NAMES_SHOWN = 5


class RunGate:
    def __init__(self, session: Session, found: Notes, is_cut_short: bool) -> None:
        self._session, self._found, self._is_cut_short = session, found, is_cut_short
        is_narrowed = not session.selection.is_everything or session.target or is_cut_short
        self.is_whole = bool(found.results) and not is_narrowed
        self._most = None if session.config.get_verbosity() > 0 else _NAMES_SHOWN
        self.baseline = Baseline(found.known) if session.baseline is None else session.baseline
        models = path_option(session.config, "models")
        self._models = None if models is None else {case.name for case in cases_in(models)}

    def gaps(self) -> list[str]:
        """Where the run would pass without having been held to the baseline."""
        session, results = self._session, self._found.results
        if session.baseline is None or self._is_cut_short:
            return []
        lost = (entry.case for entry in self.baseline if self._is_lost_model(entry))
        gaps = unchecked.lost_models(lost, self._models)
        # A baseline in `addopts` says nothing about a run of the project's other tests.
        is_typed = any("--baseline" in str(it) for it in session.config.invocation_params.args)
        if (results or (is_typed and not self._found.goldens)) and not self._found.failed:
            gap = unchecked.nothing_gated(results, self.baseline, seed_of(session.config))
            gaps += [gap] if gap else []
        return gaps

    def update(self, is_interrupted: bool) -> list[str]:
        """Reads the file anew, since another run may have updated it meanwhile."""
        session, found = self._session, self._found
        path = path_option(session.config, "baseline")
        assert path is not None
        rows = {it.key: it for it in found.results}
        for entry in found.varied:
            rows[entry.key] = replace(entry, cause=rows[entry.key].cause)
        with locked(path):
            old = Baseline.read(path) if path.exists() else self.baseline
            is_first = old.header.incomplete or not path.exists()
            if is_interrupted and not is_first:
                return ["baseline: unchanged, since the run was interrupted"]
            gone = self._gone(old)
            new = old.updated(rows.values(), gone)
            new.header.optimizer = session.optimizer.spec
            # A run that has covered what the first one got to is taken to be that run again.
            is_narrower = any(it.key not in rows for it in new)
            new.header.incomplete = is_first and (
                self._is_cut_short or (old.header.incomplete and is_narrower)
            )
            new.write(path)
        changes = RunDiff.between(old, rows.values(), gone)
        lines = [] if is_first else changes.lines(self._most, in_full=["worse"])
        if changes.worse and not is_first:
            lines.append(f"accepted {counted(len(changes.worse), 'regression')}, named as worse")
        if flaky := ["/".join(it.key) for it in new if it.key in rows and it.is_flaky]:
            named = ", ".join(flaky[: self._most]) + (
                ", ..." if flaky[: self._most] != flaky else ""
            )
            lines.append(f"flaky, and so allowed to vary: {counted(len(flaky), 'case')} ({named})")
        lines.append(
            f"baseline: recorded {counted(len(rows), 'case')} in {session.options.baseline}"
        )
        return lines + _partial(new)

    def summary(self, has_failed: bool) -> list[str]:
        """A run that fails does not advise an update, which would accept its regressions."""
        session, found = self._session, self._found
        steady = [it for it in found.results if it.key not in found.passed_on_repeat]
        changes = RunDiff.between(self.baseline, steady, self._gone(self.baseline))
        lines = changes.lines(self._most)
        entries = [entry for it in found.results if (entry := self.baseline.get(*it.key))]
        known = [it for it in found.results if it.is_fault and self.is_known(it)]
        advises = session.baseline is not None and not has_failed
        if changes.better and advises:
            advice = "run with --update-baseline to keep it so"
            lines.append(f"{_cases_are(len(changes.better))} better than in the baseline: {advice}")
        if changes.new:
            advice = ": --update-baseline adds them" if advises else ""
            lines.append(f"warning: {_cases_are(len(changes.new))} not in the baseline{advice}")
        if vague := sum(it.is_fault and not it.faults for it in entries):
            advice = ": --update-baseline records what each is" if advises else ""
            lines.append(
                f"warning: the baseline has only the verdict of {counted(vague, 'fault')}, so"
                f" another with that verdict would pass{advice}"
            )
        if self.baseline.header.optimizer not in (None, UNNAMED, session.optimizer.spec):
            lines.append(f"warning: the baseline was recorded for {self.baseline.header.optimizer}")
        gated = counted(len(found.results) - len(changes.new), "case")
        totals = f"{gated} gated, {len(changes.new):,} not gated; {changes}"
        return [
            *lines,
            *_partial(self.baseline),
            f"gate: {totals}; {counted(len(known), 'known fault')}",
        ]

    def is_known(self, result: Result) -> bool:
        entry = self.baseline.get(*result.key)
        is_covered = entry is not None and not new_faults(result, entry)
        return is_covered or result.key in self._found.passed_on_repeat

    def _gone(self, baseline: Baseline) -> list[Result]:
        """The entries that this run would have recorded anew, had their cases still existed."""
        ran = {result.key for result in self._found.results}
        # Draws of another seed or profile, and the user's own strategies, replace nothing.
        ours = suite_transforms() if has_default_draws(self._session.config) else ()
        has_torch, drawn = find_spec("torch") is not None, set(self._found.drawn)

        def is_swept(entry: Result) -> bool:
            if entry.transform not in ours:
                return self._models is not None and self._is_lost_model(entry)
            if entry.case.startswith(DRAW_PREFIX):
                return entry.transform in drawn
            needs_torch = entry.case.startswith(TEST_CASE_PREFIX) and DRAW_PREFIX in entry.case
            return self.is_whole and (has_torch or not needs_torch)

        return [entry for entry in baseline if entry.key not in ran and is_swept(entry)]

    def _is_lost_model(self, entry: Result) -> bool:
        is_missing = entry.transform == USER_MODELS and entry.case not in (self._models or ())
        return is_missing and self._session.selection.has_user_model(*entry.key)


def _partial(baseline: Baseline) -> list[str]:
    warning = (
        "warning: the baseline is partial, since its first recording ended early;"
        " run that --update-baseline again to finish it"
    )
    return [warning] if baseline.header.incomplete else []


def _cases_are(count: int) -> str:
    return f"{counted(count, 'case')} {'is' if count == 1 else 'are'}"
