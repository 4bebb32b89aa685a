"""What the driver knows of types and shapes."""
