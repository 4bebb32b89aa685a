"""Where the six known optimizers stand: rewrites applied, and faults by cause."""
