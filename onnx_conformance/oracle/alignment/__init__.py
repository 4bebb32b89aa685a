"""Carries out what the user declared, so that the checks meet two models with one interface."""

from dataclasses import replace

from onnx_conformance.oracle.alignment.definitions import with_definitions
from onnx_conformance.oracle.alignment.interfaces import align_interfaces
from onnx_conformance.oracle.settings import Request


def aligned(request: Request) -> Request:
    if (path := request.settings.op_definitions) is not None:
        before = with_definitions(request.before, path)
        after = None if request.after is None else with_definitions(request.after, path)
        request = replace(request, before=before, after=after)
    return align_interfaces(request)
