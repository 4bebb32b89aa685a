"""Walks, schemas and declared types, on protos alone."""
