"""Recognizes the files that people mistake for a model or for its data."""

import re

_CHECKPOINT = "a PyTorch checkpoint, not ONNX; convert it with torch.onnx.export"
_SIGNATURES = (
    (
        rb"version https://(git-lfs|hawser)",
        "a Git LFS pointer, not the file itself; fetch it with `git lfs pull`",
    ),
    (rb"/annex/objects/", "a git-annex pointer, not the file itself; run `git annex get`"),
    (
        rb"<(!doctype|!--|\?xml|(html|head|body|meta|script|title|div|h1)[\s>])",
        "a web page (HTML), not the file itself; download the raw file",
    ),
    (rb"PK\x03\x04.{26}[^\0]*data\.pkl", _CHECKPOINT),
    (rb"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19", _CHECKPOINT),
    (rb"\x80[\x02-\x05]", "a Python pickle, such as a PyTorch checkpoint, not ONNX"),
    (rb"PK\x03\x04.{26}[^\0]*\.npy", "a NumPy .npz archive, not ONNX"),
    (rb"PK\x03\x04", "a zip archive, such as a PyTorch checkpoint, not ONNX"),
    (rb"\x93NUMPY", "a NumPy array, not ONNX"),
    (rb"\x1f\x8b|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd", "a compressed archive; unpack it first"),
    (rb"\x89HDF", "an HDF5 file, such as a Keras model, not ONNX"),
    (rb"GGUF", "a GGUF model, not ONNX"),
    (rb".{4}TFL3", "a TensorFlow Lite model, not ONNX"),
    (rb".{4}ORTM", "a model in onnxruntime's .ort format; use the .onnx file that it came from"),
    (rb'.{4}\0{4}\{"', "a safetensors file, not ONNX"),
)


def other_format(data: bytes) -> str | None:
    """What a file is, where its first bytes show it to be something else than ONNX."""
    head = data[:1024].removeprefix(b"\xef\xbb\xbf")
    for signature, description in _SIGNATURES:
        if re.match(rb"\s*(?:" + signature + b")", head, re.I | re.S):
            return description
    return None
