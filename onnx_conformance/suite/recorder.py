"""The controller's side: gathers what the tests found, writes the files and prints the summary."""

from collections import Counter
from collections.abc import Generator
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import pytest

from onnx_conformance.errors import UsageError
from onnx_conformance.files.relative import relative_path
from onnx_conformance.gate import unchecked
from onnx_conformance.gate.decision import suite_transforms
from onnx_conformance.reproducer import store_reproducer
from onnx_conformance.results import Result, write_results
from onnx_conformance.results.findings import counted, finding_lines, findings_of, findings_summary
from onnx_conformance.results.result import one_per_case
from onnx_conformance.suite import terminal
from onnx_conformance.suite.flags import path_option
from onnx_conformance.suite.notes import NOTES_ATTRIBUTE, NOTES_KEY, Notes
from onnx_conformance.suite.orphans import remove_orphans
from onnx_conformance.suite.run_gate import RunGate
from onnx_conformance.suite.session import Session

_FINDINGS_IN_FULL = {False: 30, True: 7}
"""By whether the run is a gate, which is to fit two screens."""
_ENDED = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


class Recorder:
    def __init__(self, session: Session) -> None:
        self._session, self._config, self._options = session, session.config, session.options
        self._found = Notes()
        self._uncollected: Counter[str] = Counter()
        self._failed_tests: set[str] = set()
        self._is_cut_short = False
        self._to_fix: list[Result] = []
        self._lines: list[str] = []
        self._errors: list[str] = []

    @pytest.hookimpl(trylast=True)  # After the terminal, which looks for the notes.
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, NOTES_ATTRIBUTE):
            notes = Notes.unpacked(getattr(report, NOTES_ATTRIBUTE))
            delattr(report, NOTES_ATTRIBUTE)  # pytest keeps every report, and these hold models.
            self._failed_tests.update([report.nodeid] if notes.failed and report.failed else [])
            self._add(notes)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        self._is_cut_short |= error is not None
        if totals := getattr(node, "workeroutput", {}).get(NOTES_ATTRIBUTE):
            self._add_totals(Notes.unpacked(totals))

    @pytest.hookimpl(tryfirst=True)  # Before JUnit's file is written, and xdist waits for workers.
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        found, has_ended = self._found, exitstatus in _ENDED
        for item in getattr(session, "items", ()):  # The one that an interrupt has cut short.
            if NOTES_KEY in item.stash:
                self._add(item.stash[NOTES_KEY])
        self._add_totals(self._session.totals())
        found.left_out += self._uncollected.elements()
        self._to_fix = found.results = one_per_case(found.results)
        self._is_cut_short |= bool(not has_ended or session.shouldfail or session.shouldstop)
        try:
            self._write_results()
            gate = RunGate(self._session, found, self._is_cut_short)
            undecided = unchecked.nothing_decided(found.results, len(found.left_out))
            if self._options.update_baseline and found.results and not undecided:
                self._lines += gate.update(is_interrupted=not has_ended)
            if has_ended:
                self._conclude(session, gate, undecided)
        except UsageError as error:
            self._errors.append(str(error))
        if self._errors:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
        self._lead_junit_with_findings()

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # So that it follows pytest's list of failures.
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        with terminal.without_many_failures(terminalreporter, self._failed_tests) as hidden:
            yield
        found, options, label = self._found, self._options, self._optimizer()[2]
        is_verbose = self._config.get_verbosity() > 0
        is_brief = not is_verbose and bool(found.failed or self._session.is_gate)
        lines = terminal.table_lines(found, is_brief)
        lines += terminal.reach_lines(found) if options.reach else []
        lines += terminal.left_out_lines(found)
        lines += terminal.unsupported_lines(found, is_verbose)
        lines += terminal.cache_lines(found)
        lines += terminal.golden_lines(found) if options.update_golden else []
        if any(result.reproducer for result in found.results):
            lines.append(f"reproducers: {options.artifacts}")
        if self._is_cut_short and found.results:
            lines.append("incomplete: the run ended before its last case")
        lines += [f"warning: {warning}" for warning in sorted(found.warnings)]
        lines += self._lines
        if found.results and (runtime := self._session.runtime) and runtime.allow:
            lines.append(
                f"allowed, as the docs of {runtime.spec} declare: {', '.join(runtime.allow)}"
            )
        if found.results and (remark := options.project_remark):
            lines.append(f"judged{remark.removeprefix(';')}")
        if hidden:
            lines.append(f"{counted(hidden, 'test')} failed; examples follow, and -v shows each")
            lines += terminal.other_failure_lines(found)
        most = None if is_verbose else _FINDINGS_IN_FULL[self._session.is_gate]
        if findings := findings_summary(self._to_fix, label, most):
            lines += ["", *findings]
        lines += [f"ERROR: {error}" for error in dict.fromkeys(self._errors)]
        if lines:
            terminalreporter.section(f"onnx-conformance: {label}")
            for line in lines:
                terminalreporter.line(line)

    def _add(self, notes: Notes) -> None:
        artifacts = path_option(self._config, "artifacts")
        folders = {}
        for key, files in notes.reproducers:
            assert artifacts is not None
            try:
                folders[key] = relative_path(store_reproducer(artifacts, *key, files))
            except UsageError as error:
                self._errors.append(str(error))
        if folders:
            notes.results = [replace(it, reproducer=folders.get(it.key)) for it in notes.results]
        notes.reproducers = []
        self._found.add(notes)

    def _add_totals(self, totals: Notes) -> None:
        # Every worker collects all tests, and so leaves out the same.
        self._uncollected |= Counter(totals.left_out)
        totals.left_out = []
        self._found.add(totals)

    def _conclude(
        self, pytest_session: pytest.Session, gate: RunGate, undecided: str | None
    ) -> None:
        found, options, is_gate = self._found, self._options, self._session.is_gate
        self._check_globs()
        gaps = (
            [undecided] if undecided else unchecked.nothing_required(found.results, options.require)
        )
        gaps += gate.gaps() if is_gate and not undecided else []
        if gaps and pytest_session.exitstatus == pytest.ExitCode.OK:
            pytest_session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if is_gate and found.results:
            self._lines += gate.summary(has_failed=bool(pytest_session.exitstatus))
            self._to_fix = [it for it in found.results if not gate.is_known(it)]
        if gate.is_whole and options.update_golden:
            found.goldens += [(key, "removed") for key in remove_orphans(self._session)]
        self._lines += [f"FAILED: {gap}" for gap in gaps]

    def _check_globs(self) -> None:
        """A mistyped glob would check nothing. The user's own names are known only now."""
        found, options = self._found, self._options
        transforms = {*suite_transforms(), *(result.transform for result in found.results)}
        cases = {result.case for result in found.results}
        cases.update(key.rpartition("/")[2] for key, _ in found.goldens)
        known = {"require": transforms, "transform": transforms, "case": cases}
        globs = {"require": options.require, "transform": options.transforms, "case": options.case}
        # What did not run cannot be told from what does not exist.
        for flag in ["require"] if self._is_cut_short or found.left_out else known:
            for glob in globs[flag]:
                if not any(it == glob or fnmatchcase(it, glob) for it in known[flag]):
                    what = "selected case" if flag == "case" else "transform"
                    self._errors.append(f"--{flag}={glob} matches no {what}")

    def _optimizer(self) -> tuple[str, str, str]:
        """The spec, version and label of what was judged. Tests may have bound several."""
        used = sorted(self._found.optimizers)
        if len(used) > 1:
            return " + ".join(it[0] for it in used), "", " + ".join(it[2] for it in used)
        given = self._session.optimizer
        return used[0] if used else (given.spec, given.version, given.label)

    def _write_results(self) -> None:
        found, path = self._found, path_option(self._config, "results")
        if path is None or not (found.results or found.left_out or self._is_cut_short):
            return
        spec, version, _ = self._optimizer()
        write_results(
            path,
            spec,
            version or None,
            found.results,
            runtime=self._options.runtime,
            incomplete=self._is_cut_short,
            reach=found.reach,
            left_out=Counter(sorted(found.left_out)),
            findings=[finding.to_json() for finding in findings_of(found.results)],
        )

    def _lead_junit_with_findings(self) -> None:
        """As properties of the test suite, which stand before its first test case."""
        plugins = self._config.pluginmanager.get_plugins()
        for add in filter(None, (getattr(it, "add_global_property", None) for it in plugins)):
            if self._is_cut_short:
                add("incomplete", "true")
            for number, finding in enumerate(findings_of(self._to_fix), start=1):
                cases = ", ".join("/".join(row.key) for row in finding.rows)
                lines = [*finding_lines(number, finding, cases), f"cause: {finding.cause}"]
                add(f"finding {number}", "\n".join(lines))
