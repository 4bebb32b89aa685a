"""What the families of real models are written with, and the layers that they share."""
