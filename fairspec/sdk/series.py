"""A statistic's figures as means of an amount for each person, from which their intervals and tests follow."""

from fairspec.measure.cells import quoted
from fairspec.measure.distributions import Distribution, distributions_of
from fairspec.measure.series import Curves, Noise, Series, chosen_cells, quotient
from fairspec.measure.uncertainty import Sample, heaviness

__all__ = [
    "Curves",
    "Distribution",
    "Noise",
    "Sample",
    "Series",
    "chosen_cells",
    "distributions_of",
    "heaviness",
    "quoted",
    "quotient",
]
