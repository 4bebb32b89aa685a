"""The half that is only counted. Do not read it before changing what it measures."""
