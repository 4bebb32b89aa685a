"""The suite: one file a family."""
