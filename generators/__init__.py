"""Models in: the torch TestCases, the cases and strategy of each transform, and contexts."""
