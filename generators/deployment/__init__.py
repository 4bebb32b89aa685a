"""Models as they are prepared for a deployment target."""
