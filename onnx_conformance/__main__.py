import sys

from onnx_conformance.cli import main

sys.exit(main())
