"""Runs another optimizer on a sound model."""

from copy import deepcopy

from onnx import ModelProto, TensorProto, helper

from onnx_conformance import files
from onnx_conformance.files import external, limits
from onnx_conformance.optimizers import Optimizer, OptimizerFailed
from onnx_conformance.optimizing.job import DroppedStep, Job, OptimizedModel
from onnx_conformance.optimizing.metadata import restore_metadata
from onnx_conformance.optimizing.verifier import Verifier
from onnx_conformance.oracle.verdict import Verdict


def run_optimizer(
    optimizer: Optimizer, model: ModelProto, job: Job, verify: Verifier, stash: files.WeightStash
) -> OptimizedModel:
    job.progress(f"running {optimizer.name}")
    try:
        with optimizer:
            result = stash.adopt(_optimized(optimizer, model))
    except OptimizerFailed as error:
        verdict = error.verdict
        if error.is_out_of_memory:
            verdict = Verdict("undecided", f"there is not enough memory: {verdict.detail}")
        return OptimizedModel(model, [], [DroppedStep(optimizer.spec, verdict)])
    restore_metadata(result, model)
    job.progress(f"verifying the result of {optimizer.name}")
    if verdict := verify(result, optimizer):
        outputs = verdict.evidence.get("outputs", ())
        return OptimizedModel(result, [optimizer.spec], optimizer=optimizer, outputs=outputs)
    return OptimizedModel(model, [], [DroppedStep(optimizer.spec, verdict)])


def _optimized(optimizer: Optimizer, source: ModelProto) -> ModelProto:
    model = source
    withheld: list[TensorProto] = []
    if files.has_external_data(model):
        model = deepcopy(model)
        if files.stored_size(model) > limits.MAX_PROTOBUF_BYTES:
            withheld = _withhold_weights(model)
        external.embed_all(model)
    result = optimizer(model)
    if not result.HasField("graph"):
        raise OptimizerFailed(Verdict("invalid", "the result holds no graph"))
    if files.has_external_data(result):
        raise OptimizerFailed(Verdict("invalid", "the result refers to data that it does not hold"))
    if source.training_info and not result.training_info:  # It may no longer fit the graph.
        raise OptimizerFailed(Verdict("interface", "the result lacks the model's training_info"))
    _give_back_weights(result, withheld, source)
    return result


def _withhold_weights(model: ModelProto) -> list[TensorProto]:
    """Turn the weights on disk into inputs: few optimizers can serialize more than 2 GB."""
    graph = model.graph
    listed = {value.name for value in graph.input}
    withheld = []
    for index in reversed(range(len(graph.initializer))):
        tensor = graph.initializer[index]
        if files.is_external(tensor):
            withheld.append(deepcopy(tensor))
            if tensor.name not in listed:
                graph.input.append(
                    helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
                )
            del graph.initializer[index]
    return withheld[::-1]


def _give_back_weights(result: ModelProto, withheld: list[TensorProto], source: ModelProto) -> None:
    result.graph.initializer.extend(withheld)
    added = {tensor.name for tensor in withheld} - {value.name for value in source.graph.input}
    for index in reversed(range(len(result.graph.input))):
        if result.graph.input[index].name in added:
            del result.graph.input[index]
