"""What a criterion is, and what measuring one returns."""

from fairspec.core.brackets import ROUNDING, Direction, Number
from fairspec.measure.criteria import AnyLabel, Clause, Criterion, Needs
from fairspec.measure.measurement import Context, GroupRate, Measurement, Pair, Unit

__all__ = [
    "ROUNDING",
    "AnyLabel",
    "Clause",
    "Context",
    "Criterion",
    "Direction",
    "GroupRate",
    "Measurement",
    "Needs",
    "Number",
    "Pair",
    "Unit",
]
