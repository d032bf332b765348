"""A statistics file's variables -> Arrow columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa

from fairspec.diagnostics import require_extra
from fairspec.sdk.sources import Request, fold

# Stata counts each unit of time from the start of 1960, but for years. A display format names the unit.
_STATA_EPOCH = datetime(1960, 1, 1)
_STATA_TIME = re.compile(r"%-?(?:t([cCdwmqhy])|d)")
_MONTHS_IN = {"m": 1, "q": 3, "h": 6}
_WEEKS_IN_A_YEAR = 52


@dataclass(frozen=True)
class Variable:
    values: Sequence[Any]
    """None is a missing value."""
    labels: Mapping[Any, str]
    display_format: str
    storage: str

    def column(self) -> pa.Array:
        """Return the values as the file's own program shows them."""
        stored = self._stored()
        values = stored.to_pylist()
        if not self.labels.keys().isdisjoint(values):
            texts = stored.cast(pa.string()).to_pylist()
            return pa.array([self.labels.get(value) or text for value, text in zip(values, texts)], pa.string())
        is_numeric = pa.types.is_integer(stored.type) or pa.types.is_floating(stored.type)
        if is_numeric and (time := _STATA_TIME.match(self.display_format)):
            return pa.array([None if count is None else _stata_time(count, time[1] or "d") for count in values])
        return stored

    def _stored(self) -> pa.Array:
        """These formats store whole numbers as floats, and pyreadstat widens a float of 32 bits."""
        if all(value.is_integer() and abs(value) < 2**53 for value in self.values if isinstance(value, float)):
            return pa.array([int(value) if isinstance(value, float) else value for value in self.values])
        return pa.array(self.values, pa.float32() if self.storage == "float" else None)


def _stata_time(count: float, unit: str) -> date:
    """Return the moment, or the first day of the period, that a count of Stata's stands for."""
    if unit in "cC":
        return _STATA_EPOCH + timedelta(milliseconds=count)
    if unit == "d":
        return (_STATA_EPOCH + timedelta(days=count)).date()
    if unit == "y":
        return date(int(count), 1, 1)
    if unit == "w":
        years, weeks = divmod(int(count), _WEEKS_IN_A_YEAR)
        return date(_STATA_EPOCH.year + years, 1, 1) + timedelta(weeks=weeks)
    years, months = divmod(int(count) * _MONTHS_IN[unit], 12)
    return date(_STATA_EPOCH.year + years, months + 1, 1)


def read_table(request: Request, function: str) -> pa.Table:
    """`function` names pyreadstat's reader of the format."""
    variables = _variables(request, function)
    asked = set(map(fold, request.wanted)).difference(map(fold, variables))
    codes = {
        f"{name}_code": replace(variable, labels={})
        for name, variable in variables.items()
        if variable.labels and fold(f"{name}_code") in asked
    }
    try:
        return pa.table({name: variable.column() for name, variable in (variables | codes).items()})
    except OverflowError:
        raise OSError("a column that is shown as dates has a value outside the calendar") from None


def _variables(request: Request, function: str) -> dict[str, Variable]:
    require_extra("pyreadstat", "statfiles", f"{request.name}, which is a SAS, SPSS or Stata file,")
    import pyreadstat

    path: Path = request.data
    try:
        values, about = getattr(pyreadstat, function)(path, output_format="dict")
        label_sets = about.value_labels
        # SAS keeps its labels in a catalog, beside the data.
        for catalog in (path.with_name("formats.sas7bcat"), path.with_suffix(".sas7bcat")):
            if path.suffix.lower() == ".sas7bdat" and catalog.is_file():
                label_sets = label_sets | pyreadstat.read_sas7bcat(catalog, output_format="dict")[1].value_labels
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as fault:
        raise OSError(str(fault)) from None
    except UnicodeDecodeError:
        raise OSError("it does not name its encoding, and its text is not UTF-8; save it as UTF-8, or as CSV") from None
    return {
        name: Variable(
            values=[None if value != value else value for value in column],
            labels=label_sets.get(about.variable_to_label.get(name), {}),
            display_format=about.original_variable_types.get(name) or "",
            storage=about.readstat_variable_types[name],
        )
        for name, column in values.items()
    }
