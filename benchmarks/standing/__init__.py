"""Where the known optimizers stand: the labelled causes of their faults, confirmed again."""
