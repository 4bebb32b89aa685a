"""The controller's side: gathers what the tests found, writes the files and prints the summary."""

from collections.abc import Generator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pytest

from onnx_conformance import registry
from onnx_conformance.cases.catalogue import seed_families
from onnx_conformance.errors import UsageError
from onnx_conformance.gate import blindness
from onnx_conformance.reproducer import store_reproducer
from onnx_conformance.results import Result, summary_table, write_results
from onnx_conformance.results.findings import finding_lines, findings_of, findings_summary
from onnx_conformance.results.result import one_per_case
from onnx_conformance.suite import summary
from onnx_conformance.suite.flags import path_option
from onnx_conformance.suite.gatekeeper import Gatekeeper
from onnx_conformance.suite.ledger import Ledger
from onnx_conformance.suite.notes import NOTES_ATTRIBUTE, NOTES_KEY, Notes
from onnx_conformance.suite.orphans import remove_orphans
from onnx_conformance.suite.session import Session

WORKER_TOTALS = "conformance_totals"
_FINDINGS_SHOWN = 30
_ENDED = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


class Recorder:
    def __init__(self, session: Session) -> None:
        self._session, self._config, self._options = session, session.config, session.options
        self._ledger = Ledger()
        self._is_cut_short = False
        self._to_fix: list[Result] = []
        self._lines: list[str] = []
        self._errors: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, NOTES_ATTRIBUTE):
            self._add(Notes(**getattr(report, NOTES_ATTRIBUTE)))
            delattr(report, NOTES_ATTRIBUTE)  # pytest keeps every report, and these hold models.

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        self._is_cut_short |= error is not None
        if totals := getattr(node, "workeroutput", {}).get(WORKER_TOTALS):
            self._ledger.add_totals(**totals)

    @pytest.hookimpl(tryfirst=True)  # Before JUnit's file is written, and xdist waits for workers.
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        ledger, has_ended = self._ledger, exitstatus in _ENDED
        for item in getattr(session, "items", ()):  # The one that an interrupt has cut short.
            if NOTES_KEY in item.stash:
                self._add(item.stash[NOTES_KEY])
        ledger.results = one_per_case(ledger.results)
        ledger.add_totals(**self._session.totals())
        self._is_cut_short |= bool(not has_ended or session.shouldfail or session.shouldstop)
        self._to_fix = ledger.results
        try:
            self._write_results()
            if has_ended:
                self._conclude(session)
        except UsageError as error:
            self._errors.append(str(error))
        if self._errors:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
        self._lead_junit_with_findings()

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # So that it follows pytest's list of failures.
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        yield
        ledger, options = self._ledger, self._options
        label = self._optimizer()[2]
        most = None if self._config.get_verbosity() > 0 else _FINDINGS_SHOWN
        lines = findings_summary(self._to_fix, label, most)
        lines += [""] if lines else []
        lines += summary_table(ledger.results) if ledger.results else []
        lines += summary.reach_lines(ledger) if options.reach else []
        lines += summary.left_out_lines(ledger)
        lines += summary.cache_lines(ledger)
        lines += summary.golden_lines(ledger) if options.update_golden else []
        if any(result.reproducer for result in ledger.results):
            lines.append(f"reproducers: {options.artifacts}")
        if self._is_cut_short and ledger.results:
            lines.append("incomplete: the run ended before its last case")
        lines += [f"warning: {warning}" for warning in sorted(ledger.warnings)]
        lines += [*self._lines, *(f"ERROR: {error}" for error in dict.fromkeys(self._errors))]
        if lines:
            terminalreporter.section(f"onnx-conformance: {label}")
            for line in lines:
                terminalreporter.line(line)

    def _add(self, notes: Notes) -> None:
        artifacts = path_option(self._config, "artifacts")
        for row in notes.results if artifacts else ():
            if artifacts and (files := notes.reproducers.get((row["transform"], row["case"]))):
                try:
                    folder = store_reproducer(artifacts, row["transform"], row["case"], files)
                except UsageError as error:
                    self._errors.append(str(error))
                    continue
                as_given = Path(self._options.artifacts).expanduser()
                row["reproducer"] = str(as_given / folder.relative_to(artifacts))
        self._ledger.add(notes)

    def _conclude(self, pytest_session: pytest.Session) -> None:
        session, ledger, options = self._session, self._ledger, self._options
        is_whole = session.selection.is_everything and not session.target
        is_whole = is_whole and bool(ledger.results) and not self._is_cut_short
        gate = Gatekeeper(session, ledger, is_whole)
        is_gate = not options.update_baseline and bool(options.baseline or session.against)
        self._check_globs()
        unchecked = blindness.nothing_decided(ledger.results, ledger.left_out.total())
        spots = (
            [unchecked]
            if unchecked
            else blindness.nothing_required(ledger.results, options.require)
        )
        if is_gate and not self._is_cut_short and not unchecked:
            spots += gate.blind_spots()
        if spots and pytest_session.exitstatus == pytest.ExitCode.OK:
            pytest_session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if is_gate and ledger.results:
            self._lines += gate.summary(has_failed=bool(pytest_session.exitstatus))
            self._to_fix = [it for it in ledger.results if not gate.is_known(it)]
        if options.update_baseline and ledger.results and not unchecked:
            self._lines += gate.update()
        if is_whole and options.update_golden:
            ledger.goldens |= dict.fromkeys(remove_orphans(session), "removed")
        self._lines += [f"FAILED: {spot}" for spot in spots]

    def _check_globs(self) -> None:
        """A mistyped glob would check nothing. The user's own names are known only now."""
        ledger, options = self._ledger, self._options
        transforms = {*registry.transform_names(), *seed_families()}
        transforms.update(result.transform for result in ledger.results)
        cases = {result.case for result in ledger.results}
        cases.update(key.rpartition("/")[2] for key in ledger.goldens)
        known = {"require": transforms, "transform": transforms, "case": cases}
        # What did not run cannot be told from what does not exist.
        for flag in ["require"] if self._is_cut_short or ledger.left_out else known:
            for glob in getattr(options, flag):
                if not any(it == glob or fnmatchcase(it, glob) for it in known[flag]):
                    what = "selected case" if flag == "case" else "transform"
                    self._errors.append(f"--{flag}={glob} matches no {what}")

    def _optimizer(self) -> tuple[str, str, str]:
        """The spec, version and label of what was judged. Tests may have bound several."""
        used = sorted(self._ledger.optimizers)
        if len(used) > 1:
            return " + ".join(it[0] for it in used), "", " + ".join(it[2] for it in used)
        given = self._session.optimizer
        return used[0] if used else (given.spec, given.version, given.label)

    def _write_results(self) -> None:
        ledger, path = self._ledger, path_option(self._config, "results")
        if path is None or not (ledger.results or ledger.left_out or self._is_cut_short):
            return
        spec, version, _ = self._optimizer()
        write_results(
            path,
            spec,
            version or None,
            ledger.results,
            incomplete=self._is_cut_short,
            reach=dict(sorted(ledger.reach.items())),
            left_out=dict(sorted(ledger.left_out.items())),
            findings=[finding.to_json() for finding in findings_of(ledger.results)],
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
