"""The pieces of `repro.py`. They are read as text, and run on Python 3.8."""
