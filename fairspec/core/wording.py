"""Numbers, and the way past a guard, as a report words them."""

import math

from fairspec.core.brackets import Number
from fairspec.diagnostics import named as named


def percent(share: Number, apart_from: Number | None = None) -> str:
    """Return "8.4%", with as many more digits as it takes to tell the share from `apart_from`, 0 and 1."""
    if math.isinf(share):
        return number(share)
    others = [other for other in (apart_from, 0, 1) if other is not None and abs(float(other) - float(share)) > 1e-8]
    for digits in range(1, 7):
        text = f"{float(share):z.{digits}%}"
        if all(text != f"{float(other):.{digits}%}" for other in others):
            break
    return text


def number(value: Number, apart_from: Number | None = None) -> str:
    """Return "0.572" or "52,340": three digits or all the whole ones, and more to tell it from `apart_from`."""
    value = float(value)
    if math.isinf(value):
        return "infinity" if value > 0 else "-infinity"
    if abs(value) < 1e-8:  # rounding leaves this much of 0
        return "0"
    fewest = max(0, 2 - math.floor(math.log10(abs(value))))
    distinct = apart_from is not None and abs(float(apart_from) - value) > 1e-8
    for digits in range(fewest, fewest + 9):
        text = f"{value:,.{digits}f}"
        if not distinct or text != f"{float(apart_from or 0):,.{digits}f}":
            break
    return text


def figure(value: Number, unit: str, apart_from: Number | None = None) -> str:
    """Word a share in per cent, and anything else as a number."""
    return percent(value, apart_from) if unit == "share" else number(value, apart_from)


def as_written(amount: float, unit: str) -> str:
    """Return a limit or a tick with no more digits than it has: "2%" or "0.3"."""
    return f"{100 * amount:z,.10g}%" if unit == "share" else f"{amount:z,.10g}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def people(count: float) -> str:
    """Return "1,234", or "12.5" for a weighted or expected count."""
    return f"{count:,.0f}" if count % 1 == 0 or count >= 1000 else f"{count:,.1f}"


def roughly(count: float) -> int:
    """Round an estimate up to two significant digits."""
    whole = max(1, int(-(-count // 1)))
    unit = 10 ** max(0, len(str(whole)) - 2)
    return -(-whole // unit) * unit
