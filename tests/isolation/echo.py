"""A child that evaluates text, and sends anything else back."""

from onnx_conformance.process.serving import announce, serve

NAMES = {name: __import__(name) for name in ("faulthandler", "os", "re", "sys", "time")}
NAMES |= {"announce": announce, "Popen": __import__("subprocess").Popen}

if __name__ == "__main__":
    serve(lambda request: eval(request, NAMES) if isinstance(request, str) else request)
