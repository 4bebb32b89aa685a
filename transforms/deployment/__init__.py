"""Changes that a deployment target asks for. Each runs only by name."""
