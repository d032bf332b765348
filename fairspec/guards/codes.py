"""Numbers that surveys and old systems write for "not known". One is suspect where nothing of its size is ordinary."""

from bisect import bisect_right

POSITIVE = (99, 777, 888, 996, 997, 998, 999, 1111, 7777, 8888, 9998, 9999, 88888, 99999, 999999, 9999999, 99999999)
NEGATIVE = (-1, -7, -8, -9, -77, -88, -99, -999, -9999, -99999)
SIZES = (50, 500, 5_000, 50_000, 500_000, 5_000_000)
"""Numbers between two of these are of one size, so 999 is ordinary beside 600, and not beside 90."""


def is_code(value: float, lowest: float, highest: float) -> bool:
    """Whether a value seems to be a code, in a column whose other values run from `lowest` to `highest`."""
    if value in POSITIVE:
        return bisect_right(SIZES, highest) < bisect_right(SIZES, value)
    if value not in NEGATIVE:
        return False
    if lowest < 0:
        return value <= -SIZES[0] < lowest
    is_class = value == -1 and highest <= 1  # as in labels of -1 and 1
    return not is_class


def suspects(lowest: float, highest: float) -> list[int]:
    """Return the values that would seem to be codes, in a column whose other values run from `lowest` to `highest`."""
    return [value for value in (*NEGATIVE, *POSITIVE) if is_code(value, lowest, highest)]
