"""Confidence bounds for one figure, many at a time. `z` is how many normal deviates out each bound should lie.

A rate has Clopper and Pearson's bounds, which hold at every size.

A share under weights or clusters has those of a plain sample with the same variance (Korn and Graubard), once one
more person has been added on the side of the bound: the sample may hold none of the few who move the share most.

A number has Student's t, plus Edgeworth's term on the side of its long tail. That side has no bound until there are
25 g² people for a skewness of g (Cochran's rule), as a smaller sample has mostly not seen the tail.
"""

import numpy as np
from scipy import special

from fairspec.core.tables import BoolArray, FloatArray
from fairspec.measure.series import quotient

_COCHRAN = 25
_SKEW_ALLOWANCE = 2  # a sample tends to show less skewness than its population has
_ASSUMED_SKEWNESS = 5  # on both sides, where sums do not tell it. This much is enough for incomes and absolute errors
_NOBODY = 1e-9  # of a person: what rounding leaves of none
_LEAST_TAIL = 1e-30  # SciPy's inverses fail far below this, where a confidence sequence on a few people can reach


def _tail(z: FloatArray) -> FloatArray:
    return np.maximum(special.ndtr(-z), _LEAST_TAIL)


def plain_size(share: FloatArray, variance: FloatArray, people: FloatArray, rows: FloatArray) -> FloatArray:
    """Return the size of a plain sample that shows as well how much higher a share could be."""
    return np.minimum(rows, (share + 1 / people) / (quotient(variance, 1 - share) + 1 / people**2))


def share_bounds(
    share: FloatArray, variance: FloatArray, people: FloatArray, rows: FloatArray, z: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return lower and upper bounds. `people` and `rows` are effective sizes."""

    def upper(share: FloatArray) -> FloatArray:
        size = plain_size(share, variance, people, rows)
        others = size * (1 - share)
        return np.where(others > _NOBODY, special.betainccinv(size * share + 1, others, _tail(z)), 1.0)

    share = share.clip(0, 1)
    return 1 - upper(1 - share), upper(share)


def too_skewed(skewness: FloatArray, people: FloatArray) -> BoolArray:
    return people < _COCHRAN * skewness**2


def number_reaches(
    variance: FloatArray, skewness: FloatArray, people: FloatArray, z: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the distances from a mean down to its lower bound and up to its upper one.

    `skewness` is NaN where it is not known. A distance is infinite where no spread was seen.
    """
    known = (people >= 2) & (variance > 0)
    freedom = np.where(known, people - 1, 1)
    error = np.sqrt(variance * people / freedom)
    student = -special.stdtrit(freedom, _tail(z))
    for_each_skew = (2 * z * z + 1) / (6 * np.sqrt(people))

    def reach(skewness: FloatArray) -> FloatArray:
        towards = np.maximum(skewness, 0)
        allowed = np.where(np.isnan(skewness), _ASSUMED_SKEWNESS, _SKEW_ALLOWANCE * towards)
        return np.where(known & ~too_skewed(towards, people), (student + allowed * for_each_skew) * error, np.inf)

    return reach(-skewness), reach(skewness)
