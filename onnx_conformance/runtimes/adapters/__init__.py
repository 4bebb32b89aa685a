"""How each runtime is called.

These files are read as text: the worker runs that text and a reproducer holds a copy, so both
call the runtime in the same way. Each stands alone and runs on Python 3.8.

An adapter gives `VERSION` and `load(model)`, which returns a function from a dict of inputs to a
list of outputs. Either may raise to refuse. Where passes can be switched off, it also gives
`pass_names()`, `load(model, passes)` and `fired(model)`.
"""
