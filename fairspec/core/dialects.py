"""What each engine spells in its own way. Every method takes pieces of SQL, and returns one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import date
from typing import Any

from fairspec.core.text import PADDING


class Dialect(ABC):
    """The defaults are what DuckDB and Spark share."""

    text_type = "STRING"
    real_type = "DOUBLE"
    row_number = "row_number() OVER ()"
    """A different whole number for each row."""
    barrier = ""
    """Ends a subquery whose fields must be computed once, and not again wherever they are named."""

    def constant(self, value: Any) -> str:
        match value:
            case None:
                return "NULL"
            case str():
                return self.text(value)
            case date():
                return f"DATE '{value.isoformat()}'"
            case int():
                return f"({value})"
        return self.real(value)

    def constants(self, columns: Sequence[Sequence[Any]]) -> str:
        """A query that gives these columns of constants."""
        return "VALUES " + ", ".join(f"({', '.join(map(self.constant, row))})" for row in zip(*columns))

    @abstractmethod
    def text(self, value: str) -> str:
        """A constant for any text from the data, which no character of it can end."""

    def real(self, value: float) -> str:
        """A constant of 64 bits."""
        return f"({value:.17e})"

    def arithmetic(self, first: str, operator: str, second: str) -> str:
        """One of `+ - * / %` on two numbers, of which the result is a float."""
        return f"({first} {operator} {second})"

    def is_nan(self, real: str) -> str:
        return f"isnan({real})"

    def real_to_text(self, real: str) -> str:
        """The shortest digits of a float that is not NaN, with `.0` after a whole number."""
        return f"CAST({real} AS {self.text_type})"

    def text_to_real(self, text: str) -> str:
        """The float that a text spells plainly, or NULL."""
        return f"TRY_CAST({text} AS DOUBLE)"

    def text_to_integer(self, text: str) -> str:
        """The BIGINT that a text spells, or NULL."""
        return f"TRY_CAST({text} AS BIGINT)"

    def unpadded(self, text: str) -> str:
        """A text without Unicode's spaces at its ends."""
        return f"trim(BOTH '{PADDING}' FROM {text})"

    def matches(self, text: str, pattern: str) -> str:
        """Whether a text fits a regular expression, which has no quote or backslash."""
        return f"regexp_extract({text}, '{pattern}', 0) <> ''"

    def first_group(self, text: str, pattern: str) -> str:
        """What the first group of such a pattern matches, or NULL."""
        return f"nullif(regexp_extract({text}, '{pattern}', 1), '')"

    def count_values(self, value: str) -> str:
        """An aggregate of some thousands of rows: about how many values they have."""
        return f"count(DISTINCT {value})"

    @abstractmethod
    def signature(self, values: Sequence[str]) -> str:
        """A BIGINT hash of some values, which may be NULL."""

    @abstractmethod
    def hex_to_integer(self, digits: str) -> str:
        """The value of 15 hexadecimal digits."""

    @abstractmethod
    def instant(self, text: str) -> str:
        """The moment that a text with an offset names, or NULL."""

    @abstractmethod
    def in_utc(self, instant: str) -> str:
        """A moment as a TIMESTAMP without a zone, whatever the session's own zone is."""

    @abstractmethod
    def day(self, instant: str, zone: str) -> str:
        """The DATE of a moment in a zone, whatever the session's own zone is. The zone is a name from tzdata."""
