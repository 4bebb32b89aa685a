"""How well `--lossy` tells good conversions from damaged ones."""
