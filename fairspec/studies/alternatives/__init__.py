"""The search for a less discriminatory alternative, and its record.

panel        the data in memory, with its people dealt into two halves of blocks
options      what is tried: models, cut-offs, blends and blind repairs
thresholds   where a model is cut
objections   the models that may not be tried
standard     what counts as a right decision
groups       each group's share of the favourable decision
trials       options, judged as `check` judges them, on any blocks
terms        what an option must keep to, on either half
first_half   the options that are put forward
second_half  each of those against the current model
record       the result, and `page`, its words
search       all of it, in order
"""
