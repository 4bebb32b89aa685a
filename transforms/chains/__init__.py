"""Nodes of one kind in a row become one node, or none."""
