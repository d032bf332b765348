"""The contract of a source."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fairspec.checking import check
from fairspec.diagnostics import InputError
from fairspec.language.loader import parse
from fairspec.sdk.sources import Reader, Request
from fairspec.sources.inputs import as_source
from fairspec.testing.breaches import require

_ROWS = 3_000
_PRIVATE = "private note"
_POLICY = """fairspec 1
data { prediction = yes if score >= 0.7 else no, outcome = outcome, id = person }
favourable = yes
group team
report decisions: odds_gap across team
report amounts: mean_gap(of = amount) across team where amount != blank
"""


def check_source(reader: Reader, store: Callable[[pa.Table], Any]) -> None:
    """Check a reader on a seeded table. `store` saves an Arrow table in the format, and returns its path or frame.

    The stored rows must give the same findings as the table, each time that they are read. A file that is cut short
    must be refused or read whole, and the refusal must show none of its rows.
    """
    table = _table()
    expected = _findings(table)
    stored = store(table)
    request = Request(stored, "the stored table", wanted=table.column_names[:-1])
    source = as_source(reader(request), request)
    require(set(table.column_names) <= set(source.columns), "some columns are missing, or have other names")
    require(_findings(source) == expected, "the findings differ from those of the rows that were stored")
    require(_findings(source) == expected, "the rows can be read only once")
    if isinstance(stored, Path) and stored.is_file():
        stored.write_bytes(stored.read_bytes()[: stored.stat().st_size // 2])
        try:
            found = _findings(as_source(reader(request), request))
        except (OSError, ValueError, InputError) as fault:
            require(_PRIVATE not in str(fault), "the error for a damaged file shows its rows")
        else:
            require(found == expected, "a file that is cut short gives other findings, and no error")


def _table() -> pa.Table:
    """It has what a careless reader changes: blanks, long ids that repeat, and scores on a threshold."""
    random = np.random.default_rng(0)
    return pa.table(
        {
            "person": [f"{10**18 + person}" for person in random.integers(_ROWS, size=_ROWS)],
            "team": random.choice(["Zoë's", 'a, "b"', "c"], _ROWS),
            "outcome": random.choice(["yes", "no"], _ROWS),
            "score": random.choice([0.2, 0.7 - 1e-12, 0.7, 0.9], _ROWS),
            "amount": pa.array(random.integers(100, 200, _ROWS), mask=random.random(_ROWS) < 0.1),
            "note": [_PRIVATE] * _ROWS,
        }
    )


def _findings(data: object) -> list[tuple[object, ...]]:
    report = check(parse(_POLICY), data)
    return [
        (finding.rows, round(finding.lower, 9), [rate.group for rate in finding.rates]) for finding in report.findings
    ]
