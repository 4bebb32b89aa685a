"""Small connected pieces of whole models, as seeds."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from random import Random

from onnx import ModelProto

from onnx_conformance.cases import Case, Rejected
from onnx_conformance.cases.user_models import cases_in
from onnx_conformance.errors import UsageError
from onnx_conformance.files.external import embed_all, stored_size
from onnx_conformance.protos.walk import operators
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


def random_piece(cutter: Cutter, random: Random) -> ModelProto:
    """Raises `Rejected` for one that is too large, or not valid by itself."""
    nodes = {random.choice(cutter.operators)}
    for _ in range(random.randrange(1, _MOST_NODES)):
        nodes.add(random.choice(sorted(cutter.with_neighbours(nodes) - nodes or nodes)))
    piece = cutter.part(nodes)
    if stored_size(piece) > _LARGEST_PIECE or not piece.graph.output:
        raise Rejected("the piece is too large, or gives nothing")
    embed_all(piece)
    if not passes_checker(piece):
        raise Rejected("the piece is not valid by itself")
    return piece


def _pieces(model: ModelProto, random: Random) -> Iterator[ModelProto]:
    """Layers repeat, so there is one piece for each list of operators."""
    cutter, seen = Cutter(model), set()
    for _ in range(min(len(cutter.operators) * _TRIES_FOR_A_NODE, _MOST_PIECES)):
        with suppress(Rejected):
            if (names := tuple(operators(piece := random_piece(cutter, random)))) not in seen:
                seen.add(names)
                yield piece
