"""The decimal mark of each column whose numbers are stored as text."""

from dataclasses import dataclass, field

from fairspec.core import numbers
from fairspec.core.expressions import Column, Number, Text, first_of
from fairspec.core.queries import Query, Source

_EXAMPLES = 20


@dataclass
class DecimalMarks:
    """It remembers the columns that it has seen, since one column's decimal commas put the others in doubt."""

    source: Source
    _marks: dict[Column, str | None] = field(default_factory=dict)
    _measurements: dict[Column, list[str]] = field(default_factory=dict)

    def of(self, column: Column, counts_people: bool) -> str | None:
        if column in self._marks:
            return self._marks[column]
        values = self._telling_values(column, counts_people)
        self._marks[column] = numbers.decimal_mark(values, counts_people, self.source.separator, self._place(column))
        if not counts_people:
            self._measurements[column] = values
        if "," in self._marks.values():  # the file then gives no reason to assume the point
            for other, values in self._measurements.items():
                numbers.decimal_mark(values, False, "", self._place(other))
        return self._marks[column]

    def _place(self, column: Column) -> str:
        return f"{self.source.name}, column `{column.name}`"

    def _telling_values(self, column: Column, counts_people: bool) -> list[str]:
        """Return the first values and, unless those settle the mark, examples of each spelling from all the rows.

        One value such as `0,5` settles it wherever it stands, because a value that disagrees is refused later.
        So do whole numbers between commas, where a point is the rule.
        """
        first = self.source.head([Text(column)], numbers.SAMPLED_ROWS)
        values = [text.strip() for (text,) in dict.fromkeys(first) if text]
        is_plain = self.source.separator == "," and not counts_people and not any("," in value for value in values)
        if len(first) < numbers.SAMPLED_ROWS or is_plain or numbers.evident_mark(values):
            return values
        pointed, with_comma = Number(column, "."), Number(column, ",")
        is_alike = pointed.equals(with_comma) | (pointed.missing & with_comma.missing)
        spelling = first_of(is_alike, pointed.missing, with_comma.missing)
        (tally,) = self.source.run([Query.of([spelling])])
        place_c = tally.axes[spelling].each(tally.axes[spelling].values)
        for place in sorted(set(place_c.tolist()) - {0}):
            examples = self.source.examples(tally.take(place_c == place), column, _EXAMPLES)
            values += [text.strip() for _, text in examples if text]
        return values
