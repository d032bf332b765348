"""A policy's words, bound to a source's columns.

Each reader here is a value with `keys`, the expressions that it needs grouped by, and `read`, which interprets the
cells of any tally that has those keys. So no rule about names or blanks is applied row by row, and whatever is doubtful
is refused only among the cells that are being judged.
"""
