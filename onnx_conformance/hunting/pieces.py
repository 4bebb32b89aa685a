"""Small connected pieces of the user's models, as seeds."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random

from onnx import ModelProto, numpy_helper

from onnx_conformance.cases import Case
from onnx_conformance.cases.user_models import cases_in
from onnx_conformance.errors import UsageError
from onnx_conformance.files.external import all_tensors, is_external, stored_size, tensor_array
from onnx_conformance.triage.changes import passes_checker
from onnx_conformance.triage.cutting import Cutter

_MOST_PIECES = 1000
_MOST_NODES = 12
_TRIES_FOR_A_NODE = 3
_LARGEST_PIECE = 1 << 20  # Bytes of weights.
_MOST_BYTES = 64 << 20


def pieces_of(folder: Path, random: Random) -> list[Case]:
    """The models are read one at a time, and share the room evenly."""
    models, pieces = cases_in(folder), []
    for case in models:
        room = _MOST_BYTES // len(models)
        for piece in islice(_pieces(case.model(), random), _MOST_PIECES // len(models) + 1):
            if (size := piece.ByteSize()) <= room:
                room -= size
                pieces.append(Case(case.name, piece))
    if not pieces:
        raise UsageError(
            f"{folder}: no piece of its models is valid by itself and holds less than"
            f" {_LARGEST_PIECE >> 20} MB of weights; `test --models` judges them whole"
        )
    random.shuffle(pieces)
    return pieces


def _pieces(model: ModelProto, random: Random) -> Iterator[ModelProto]:
    """Layers repeat, so there is one piece for each list of operators."""
    cutter, seen = Cutter(model), set()
    starts = cutter.operators * _TRIES_FOR_A_NODE
    for start in random.sample(starts, min(len(starts), _MOST_PIECES)):
        nodes = {start}
        for _ in range(random.randrange(1, _MOST_NODES)):
            nodes.add(random.choice(sorted(cutter.with_neighbours(nodes) - nodes or nodes)))
        operators = tuple(model.graph.node[index].op_type for index in sorted(nodes))
        if operators not in seen:
            seen.add(operators)
            piece = cutter.part(nodes)
            if stored_size(piece) <= _LARGEST_PIECE and piece.graph.output:
                for tensor in filter(is_external, all_tensors(piece)):
                    tensor.CopyFrom(numpy_helper.from_array(tensor_array(tensor), tensor.name))
                if passes_checker(piece):
                    yield piece
