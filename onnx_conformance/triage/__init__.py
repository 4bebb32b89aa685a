"""From faulty cases to causes: the guilty pass, the smallest model, and the grouping."""
