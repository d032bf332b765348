"""PostgreSQL's SQL. It raises an error where other engines give NULL or 0, so casts and products are guarded."""

from collections.abc import Sequence

from fairspec.sdk.databases import Dialect

_REAL = "^[[:space:]]*[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]{1,4})?[[:space:]]*$"
_LONGEST_NUMERAL = 400
# Adding this and taking it away leaves any number over 1e-104 as it is, and makes one under 1e-136 zero.
_TINY = "CAST(1e-120 AS float8)"


class PostgresDialect(Dialect):
    text_type = "text"
    real_type = "float8"
    barrier = "OFFSET CAST('0' AS bigint)"  # a plain 0 would keep the query from running in parallel

    def text(self, value: str) -> str:
        escaped = "".join(one if one.isascii() and one.isalnum() else f"\\U{ord(one):08x}" for one in value)
        return f"E'{escaped}'"

    def real(self, value: float) -> str:
        return f"CAST('{value:.17e}' AS float8)"

    def arithmetic(self, first: str, operator: str, second: str) -> str:
        first, second = f"CAST({first} AS float8)", f"CAST({second} AS float8)"
        match operator:
            case "*":  # a product too small for a float is an error
                return f"(({first} + {_TINY} - {_TINY}) * ({second} + {_TINY} - {_TINY}))"
            case "/":
                return f"(({first} + {_TINY} - {_TINY}) / nullif({second}, 0))"
            case "%":
                return f"({first} - {second} * trunc({first} / nullif({second}, 0)))"
        return f"({first} {operator} {second})"

    def is_nan(self, real: str) -> str:
        return f"({real} = 'NaN')"

    def real_to_text(self, real: str) -> str:
        digits = f"replace(CAST({real} AS text), 'Infinity', 'inf')"
        whole = f"{real} = trunc({real}) AND abs({real}) < 1e16"
        return f"(CASE WHEN {whole} THEN CAST({real} AS bigint) || '.0' ELSE {digits} END)"

    def text_to_real(self, text: str) -> str:
        exact = f"CAST({text} AS numeric)"
        return f"""(CASE
            WHEN NOT {text} ~ '{_REAL}' OR length({text}) > {_LONGEST_NUMERAL} THEN NULL
            WHEN abs({exact}) < 1e-323 THEN 0
            WHEN abs({exact}) < 1e308 THEN CAST({text} AS float8) END)"""

    def text_to_integer(self, text: str) -> str:
        fits = f"CAST({text} AS numeric) BETWEEN {-(2**63)} AND {2**63 - 1}"
        return f"(CASE WHEN {text} ~ '^-?[0-9]{{1,19}}$' THEN CASE WHEN {fits} THEN CAST({text} AS bigint) END END)"

    def matches(self, text: str, pattern: str) -> str:
        return f"({text} ~ '{pattern}')"

    def first_group(self, text: str, pattern: str) -> str:
        return f"(CASE WHEN {text} ~ '{pattern}' THEN substring({text} FROM '{pattern}') END)"

    def signature(self, values: Sequence[str]) -> str:
        # Its hash of a `bigint` has only 32 bits' worth, so the row's text is hashed.
        return f"hashtextextended(CAST(ROW({', '.join(values)}) AS text), 0)"

    def hex_to_integer(self, digits: str) -> str:
        return f"CAST(CAST('x' || {digits} AS bit(60)) AS bigint)"

    def instant(self, text: str) -> str:
        return f"CAST({text} AS timestamptz)"

    def in_utc(self, instant: str) -> str:
        return f"({instant} AT TIME ZONE 'UTC')"

    def day(self, instant: str, zone: str) -> str:
        # PostgreSQL takes a name such as `CET` for an abbreviation, with no summer time, unless it starts with a colon.
        name = zone if "/" in zone or zone == "UTC" else f":{zone}"
        return f"CAST({instant} AT TIME ZONE {self.text(name)} AS date)"
