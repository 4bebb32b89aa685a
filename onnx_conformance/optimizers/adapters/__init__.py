"""How each optimizer is called.

These files are read as text: the worker runs that text and a reproducer holds a copy, so both
call the optimizer in the same way. Each stands alone and runs on Python 3.8.

An adapter gives `optimize(model)`. Where passes can be chosen, `pass_names()` and
`run_passes(model, passes)` follow under the comment "Passes alone". Where they can be watched,
`watch(model)` gives those that fired, and those that may have.
"""
