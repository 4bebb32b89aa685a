"""Families of cases that need no reference transform.

A family is a file or a package with `CASES`, which join the default suite under its name, and
`draw(random)`, which gives the hunt one model after another or raises `Rejected`.
"""
