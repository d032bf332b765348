"""Statistics, and the forms that make criteria of them."""

from fairspec.measure.forms import Gap, Level, Ratio, Statistic, forms
from fairspec.measure.rates import RateStatistic
from fairspec.measure.statistics import (
    CountStatistic,
    MeanStatistic,
    QuantileStatistic,
    ScoreStatistic,
    StandardisedGap,
)

__all__ = [
    "CountStatistic",
    "Gap",
    "Level",
    "MeanStatistic",
    "QuantileStatistic",
    "RateStatistic",
    "Ratio",
    "ScoreStatistic",
    "StandardisedGap",
    "Statistic",
    "forms",
]
