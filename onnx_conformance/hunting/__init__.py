"""Searches generated graphs for an optimizer's faults, and learns where it is worth looking.

One scheduler plans tasks, which are lists of recipes. Workers build and judge their graphs.
"""
