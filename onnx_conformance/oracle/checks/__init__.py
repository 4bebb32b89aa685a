"""The checks that stand beside the search for a difference, one a file."""
