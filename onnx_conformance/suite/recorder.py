"""The controller's side: gathers what the tests found, writes the files and prints the table."""

from collections import Counter
from dataclasses import replace
from fnmatch import filter as matching
from importlib.util import find_spec
from pathlib import Path

import pytest

from onnx_conformance import registry
from onnx_conformance.cases.catalogue import TEST_CASE_PREFIX
from onnx_conformance.errors import UsageError
from onnx_conformance.gate import Baseline
from onnx_conformance.registry import DRAW_PREFIX
from onnx_conformance.reproducer import check_outputs, store_reproducer
from onnx_conformance.results import Result, summary_table, write_results
from onnx_conformance.suite.flags import has_default_draws, path_option
from onnx_conformance.suite.notes import NOTES_ATTRIBUTE, Notes
from onnx_conformance.suite.orphans import remove_orphans
from onnx_conformance.suite.session import Session
from onnx_conformance.suite.user_models import cases_in

_NARROWING_OPTIONS = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "stepwise")
_NOTICES = {
    "improved": "{} better than in the baseline: run with --update-baseline to keep it so",
    "unrecorded": "warning: {} not in the baseline, and cannot fail: --update-baseline adds them",
    "unsteady": "warning: {} faulty in some calls and as in the baseline in others: -rx names them",
}


class Recorder:
    def __init__(self, config: pytest.Config, session: Session) -> None:
        self._config = config
        self._session = session
        self._artifacts = path_option(config, "artifacts")
        self._results: list[Result] = []
        self._notices: Counter[str] = Counter()
        self._drawn: set[str] = set()
        self._goldens: dict[str, str] = {}
        self._lines: list[str] = []
        self._errors: list[str] = []
        self._check_usage()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not hasattr(report, NOTES_ATTRIBUTE):
            return
        notes = Notes(**getattr(report, NOTES_ATTRIBUTE))
        delattr(report, NOTES_ATTRIBUTE)  # pytest keeps every report, and these hold whole models.
        for result in map(Result.from_json, notes.results):
            self._results.append(self._with_reproducer(result, notes.reproducers.get(result.case)))
        self._notices.update(notes.notices)
        self._drawn.update(notes.drawn)
        self._goldens.update(notes.goldens)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        has_ended = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        is_whole = (
            has_ended and not (session.shouldfail or session.shouldstop) and self._selects_all()
        )
        try:
            self._write_results()
            if has_ended and self._config.option.update_baseline:
                self._write_baseline(is_whole)
            if is_whole and self._config.option.update_golden:
                self._goldens |= dict.fromkeys(remove_orphans(self._session), "removed")
            if has_ended:
                self._check_required()
        except UsageError as error:
            self._errors.append(str(error))
        if self._errors:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        lines = [*(summary_table(self._results) if self._results else ()), *self._lines]
        for notice, count in sorted(self._notices.items()):
            lines.append(
                _NOTICES[notice].format(f"{count} cases are" if count > 1 else "1 case is")
            )
        if self._artifacts is not None and any(result.reproducer for result in self._results):
            lines.append(f"reproducers: {self._config.option.artifacts}")
        lines += self._golden_changes() if self._config.option.update_golden else []
        lines += [f"ERROR: {error}" for error in dict.fromkeys(self._errors)]
        if lines:
            terminalreporter.section(f"onnx-conformance: {self._session.subject.label}")
            for line in lines:
                terminalreporter.line(line)

    def _check_usage(self) -> None:
        """Fail before the first test on what would fail every test, or lose the whole run."""
        if (models := path_option(self._config, "models")) is not None:
            cases_in(models)
        results = path_option(self._config, "results")
        if results is not None and results == path_option(self._config, "baseline"):
            raise UsageError(f"{results}: --results would overwrite the baseline")
        baseline = path_option(self._config, "baseline")
        check_outputs(
            self._artifacts, results, baseline if self._config.option.update_baseline else None
        )
        _ = self._session.subject

    def _check_required(self) -> None:
        """A mistyped glob would require nothing. The user's own transforms are known only now."""
        names = {*registry.transform_names(), *(result.transform for result in self._results)}
        for glob in self._config.option.require:
            if not matching(names, glob):
                raise UsageError(f"--require={glob} matches no transform")

    def _with_reproducer(self, result: Result, files: dict[str, bytes] | None) -> Result:
        if files is None or self._artifacts is None:
            return result
        try:
            folder = store_reproducer(self._artifacts, *result.key, files)
        except UsageError as error:
            self._errors.append(str(error))
            return result
        as_given = Path(self._config.option.artifacts).expanduser()
        return replace(result, reproducer=str(as_given / folder.relative_to(self._artifacts)))

    def _write_results(self) -> None:
        path = path_option(self._config, "results")
        if path is not None and self._results:
            subject = self._session.subject
            write_results(path, subject.spec, subject.version or None, self._results)

    def _write_baseline(self, is_whole: bool) -> None:
        path, old = path_option(self._config, "baseline"), self._session.baseline
        assert path is not None and old is not None
        # Draws of another seed or profile, and the user's own strategies, replace nothing.
        ours = set(registry.transform_names() if has_default_draws(self._config) else ())
        if is_whole:
            old = Baseline(it for it in old if not self._is_gone(it, ours))
        old.updated(self._results, replace_draws_of=self._drawn & ours).write(path)
        self._lines.append(f"baseline: recorded {len(self._results)} cases in {path}")

    @staticmethod
    def _is_gone(entry: Result, swept: set[str]) -> bool:
        """Whether a whole run would have recorded the entry anew, had its case still existed."""
        needs_torch = entry.case.startswith(TEST_CASE_PREFIX) and DRAW_PREFIX in entry.case
        return entry.transform in swept and not (needs_torch and find_spec("torch") is None)

    def _selects_all(self) -> bool:
        config = self._config
        if any(getattr(config.option, name, None) for name in _NARROWING_OPTIONS):
            return False
        suite = registry.folder("test_transforms").resolve()
        given = [(config.invocation_params.dir / argument).resolve() for argument in config.args]
        is_named = config.option.pyargs and registry.SUITE_PACKAGE in config.args
        is_inside = any(suite.is_relative_to(path) for path in given)
        return (is_named or is_inside) and bool(self._results)

    def _golden_changes(self) -> list[str]:
        changed = sorted(item for item in self._goldens.items() if item[1] != "unchanged")
        counts = Counter(self._goldens.values())
        states = ("added", "changed", "removed", "unchanged")
        total = ", ".join(f"{counts[state]} {state}" for state in states)
        return [*(f"{state}: {key}" for key, state in changed), f"goldens: {total}"]
