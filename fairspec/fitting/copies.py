"""Whether something that a decision reads is another column in disguise. Axes: b is a bin of it, and v a value."""

import numpy as np

from fairspec.core.tables import FloatArray
from fairspec.fitting.bins import LEAST_PEOPLE

_TELLING = 30  # a bin tells if it is this many times as common on one side, as in a copy with 3 slips in 100
GROUP_SHARE = 0.5
OUTCOME_SHARE = 0.75  # a good input may tell much; and if the outcome is a cut on an amount, one range straddles it


def copied(people_bv: FloatArray, share: float = GROUP_SHARE) -> int | None:
    """Return a value that the bins give away: over this share of its people, and of the others, are in telling bins."""
    side_sbv = np.array([people_bv, people_bv.sum(axis=1, keepdims=True) - people_bv])
    people_sv = side_sbv.sum(axis=1)
    share_sbv = side_sbv / people_sv[:, None].clip(min=LEAST_PEOPLE)
    told_sv = (share_sbv * (share_sbv >= _TELLING * share_sbv[::-1])).sum(axis=1)
    copied_v = ((told_sv > share) & (people_sv >= LEAST_PEOPLE)).all(axis=0)
    return int(copied_v.argmax()) if copied_v.any() else None
