"""The ranks of a Loop's or Scan's inputs. Its declarations may hold for one iteration only."""

from onnx_conformance.rewrite.ir import Scope, Tensor


def first_ranks(body: Scope) -> list[int | None]:
    """The rank of each of the body's inputs in the first iteration."""
    node = body.owner
    if node is None or node.op not in ("Loop", "Scan") or len(node.inputs) != len(body.inputs):
        return []
    ranks = [_rank(it) for it in node.inputs]
    if node.op == "Loop":
        # onnxruntime gives the counter and the condition the rank that the body declares.
        return [*map(_declared_rank, body.inputs[:2]), *ranks[2:]]
    carried = len(ranks) - node.attrs["num_scan_inputs"]
    return [*ranks[:carried], *(rank - 1 if rank else None for rank in ranks[carried:])]


def keeps_its_ranks(body: Scope) -> bool:
    """Whether each carried value whose rank was assumed leaves an iteration with that rank."""
    node = body.owner
    if node is None or node.op not in ("Loop", "Scan"):
        return True
    carried = (
        body.inputs[1:] if node.op == "Loop" else body.inputs[: -node.attrs["num_scan_inputs"]]
    )
    pairs = zip(carried, body.outputs, strict=False)
    return all(_rank(given) in (None, _rank(result)) for given, result in pairs)


def forget_shapes(body: Scope) -> None:
    for scope in body.with_nested():
        for tensor in (*scope.inputs, *(it for node in scope.nodes for it in node.outputs)):
            if not tensor.is_constant:
                tensor.shape = tensor.sizes = None


def _rank(tensor: Tensor) -> int | None:
    return None if tensor.shape is None else len(tensor.shape)


def _declared_rank(tensor: Tensor) -> int | None:
    declared = tensor.declared and tensor.declared.type.tensor_type
    return len(declared.shape.dim) if declared and declared.HasField("shape") else None
