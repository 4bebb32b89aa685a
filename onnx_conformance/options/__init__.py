"""Each option is declared once, as a field in `groups`.

Its flag, its key in pyproject.toml, its Python keyword, the value that a worker gets and its row
in docs/options.md all follow from that field.
"""
