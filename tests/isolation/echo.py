"""A child that evaluates text, and sends anything else back."""

from onnx_conformance.process.serving import serve

NAMES = {name: __import__(name) for name in ("os", "re", "subprocess", "sys", "time")}

if __name__ == "__main__":
    serve(lambda request: eval(request, NAMES) if isinstance(request, str) else request)
