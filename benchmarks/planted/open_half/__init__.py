"""The half that may be read, and learned from."""
