"""Judges what a runtime computes for a model, against what onnxruntime does."""

from onnx_conformance.oracle.budget import Effort
from onnx_conformance.oracle.checks import loading
from onnx_conformance.oracle.conclusion import fault_of, without_a_witness
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.on_runtime.comparison import RuntimeComparison
from onnx_conformance.oracle.on_runtime.locating import locate_fault, locate_refusal
from onnx_conformance.oracle.operators import is_random
from onnx_conformance.oracle.regions.hidden import inputs_for_all
from onnx_conformance.oracle.regions.whole import whole_models
from onnx_conformance.oracle.settings import Settings
from onnx_conformance.oracle.tolerance.explanations import Obstacle
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.runtimes.forms import with_steady_noise
from onnx_conformance.runtimes.origin import TRANSFORMATION
from onnx_conformance.runtimes.session import facts_of
from onnx_conformance.runtimes.spec import RUNTIME_POLICIES, Runtime


def judge_runtime(model: Runner, runtime: Runtime, settings: Settings) -> Verdict:
    version = facts_of(runtime).version
    steady, noise = with_steady_noise(model.model)
    comparison = RuntimeComparison(model.with_model(steady) if noise else model, runtime, settings)
    if (unfit := loading.check(comparison)) is not None:
        return unfit
    flow = comparison.original.flow
    for node in (it for it in flow.nodes if is_random(it) and it.output[0] not in noise):
        if node.op_type != "Dropout" or flow.value(node.input[2]) not in (False,):
            return Verdict("undecided", f"no two runtimes draw alike for its {node.op_type}")

    verdict = _by_runs_alone(comparison)
    evidence = dict(comparison.evidence)
    if verdict.is_fault:
        evidence |= locate_fault(comparison, verdict)
    elif verdict is comparison.refusal:
        evidence |= locate_refusal(comparison, verdict)
    form, policies = comparison.served.form, [*filter(settings.allows, RUNTIME_POLICIES)]
    edits = form.edits + ["its random operators held at one value"] * bool(noise)
    remarks = [
        f"on {runtime.spec} {version}".strip(),
        *(f"with {it}" for it in edits),
        *(f"allowing {it}" for it in policies),
    ]
    verdict.detail += ("; " if verdict else "\n") + ", ".join(remarks)
    facts = {"spec": runtime.spec, "version": version, "policies": policies, **form._asdict()}
    verdict.evidence = {**verdict.evidence, **evidence, "runtime": facts}
    return verdict


def _by_runs_alone(comparison: RuntimeComparison) -> Verdict:
    if isinstance(whole := whole_models(comparison), Verdict):
        return whole
    witness = (
        whole.witness_among(whole.ordinary_inputs())
        or whole.witness_among(whole.inputs_for_branches())
        or whole.witness_among(inputs_for_all(whole, [comparison.original], Effort.CASE))
    )
    if witness:
        return fault_of(witness, whole)
    grounds = "this rests on runs alone, since the runtime's graph is hidden"
    if (verdict := without_a_witness(whole, [], grounds)) and comparison.is_mostly_open:
        detail = f"{Obstacle.OPEN.value} on most inputs tried; pass others with --inputs"
        return Verdict("undecided", detail)
    return verdict


def then_on_runtime(
    first: Verdict, result: Runner, runtime: Runtime, settings: Settings
) -> Verdict:
    """`first` is of the original and the result, both in onnxruntime."""
    if first.is_fault:
        first.detail += "\nit lies in the transformation that made the result, not in the runtime"
        first.evidence = {**first.evidence, "origin": TRANSFORMATION}
        return first
    second = judge_runtime(result, runtime, settings)
    if not first and not second.is_fault:
        return first
    if second:
        second.detail = f"{first.detail}\nand the result is equal {second.detail}"
    second.evidence = {**second.evidence, **first.evidence}
    return second
