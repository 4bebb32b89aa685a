"""Resize(x, scales = 1) = Resize(x, sizes = shape of x) = x, and likewise Upsample."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, transform

_SHIFTING_MODES = ("tf_crop_and_resize", "tf_half_pixel_for_nn")
_SIZES = 3


@transform(root=("Resize", "Upsample"), presets=["simplify"])
def eliminate_nop_resize(graph: Graph, resize: Node) -> Outcome:
    if not _has_scale_one(graph, resize):
        return NO_MATCH
    if graph.argument(resize, "coordinate_transformation_mode") in _SHIFTING_MODES:
        return Refused("it samples between the pixels even at a scale of 1")
    return graph.forward(resize.outputs[0], resize.inputs[0])


def _has_scale_one(graph: Graph, resize: Node) -> bool:
    """An unchanged shape is not enough: a scale of 1.1 keeps a size of 4, and interpolates."""
    if scales := graph.argument(resize, "scales"):
        return all(scale == 1 for scale in scales)
    shape, sizes = graph.shape(resize.inputs[0]), resize.input(_SIZES)
    axes = graph.argument(resize, "axes", range(len(shape)))
    return sizes is not None and graph.sizes(sizes) == tuple(shape[axis] for axis in axes)
