"""A node that hands its input on unchanged goes."""
