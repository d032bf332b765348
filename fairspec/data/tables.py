"""A policy's `data` -> a source of that policy's rows: opened, joined, and narrowed by `where`."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from fairspec.core.expressions import ONE
from fairspec.core.queries import Query, Source
from fairspec.core.tables import BoolArray
from fairspec.core.text import fold
from fairspec.data.binder import Binder, names_in
from fairspec.data.cells import Cells
from fairspec.data.fields import Flaw
from fairspec.diagnostics import error, listing
from fairspec.language.conditions import Condition, Logic, comparisons
from fairspec.language.policy import Policy
from fairspec.language.settings import Data
from fairspec.language.words import spell
from fairspec.sdk.sources import Request
from fairspec.sources import open_source
from fairspec.sources.engine import SqlSource


def open_data(policy: Policy, data: Data, given: object, wanted: Collection[str]) -> Source:
    """Open what is `given`, or else the policy's own data. `wanted` are the names of the columns that will be read.

    A path or a frame stands in for the policy's `path`. Where its tables are in a database or a store, it stands in
    for all of them, joined. A source is taken to be the policy's rows already.
    """
    if isinstance(given, Source):
        return given
    wanted = [*wanted, *names_in(data.where)]
    source = _joined(policy, data, given, wanted)
    chosen, _ = _split_where(policy, data)
    if not isinstance(source, SqlSource):  # a plugin's own engine
        if chosen:
            raise error("bad-condition", f"{source.name} cannot be narrowed to `{chosen}`", hint="use --where")
        return source
    record: dict[str, Any] = {}
    if source.catalog:
        record = {"connection": data.connection and str(data.connection), "table": str(data.table or data.path)}
    if chosen or source.joins:
        try:
            source, counts = _narrowed(
                Binder(source, data, policy.groups, policy.columns, policy.labels, chosen), source
            )
        except BaseException:
            source.close()
            raise
        record |= counts
    source.record = record
    return source


def watched_where(policy: Policy, data: Data, given: Condition | None) -> Condition | None:
    """Return a `given` condition together with the part of the policy's `where` that `open_data` has not applied."""
    _, watched = _split_where(policy, data)
    return _all_of([*filter(None, [watched, given])])


def _split_where(policy: Policy, data: Data) -> tuple[Condition | None, Condition | None]:
    """Return the part that chooses a data set by name, as `model == auto_v7` does; and the rest.

    The rest leaves people out, as `repaid != blank` or `income > 50000` does, so the guards must see whom.
    """
    if data.where is None:
        return None, None
    audited = [*names_in(data.outcome), *names_in(data.prediction), *policy.groups]
    audited += [name for group in policy.groups.values() for name in (group.column, *names_in(group.recode))]
    folded = set(map(fold, audited))

    naming = [test for test in comparisons(data.where) if test.operator in ("==", "in")]
    choosers = {fold(test.column) for test in naming} - folded

    def chooses(part: Condition) -> bool:
        return all(
            fold(test.column) in choosers and (test in naming or str(test).endswith(" != blank"))
            for test in comparisons(part)
        )

    parts = data.where.parts if isinstance(data.where, Logic) and data.where.operator == "and" else (data.where,)
    return _all_of(list(filter(chooses, parts))), _all_of([part for part in parts if not chooses(part)])


def _all_of(parts: Sequence[Condition]) -> Condition | None:
    return Logic("and", tuple(parts)) if parts[1:] else next(iter(parts), None)


def _joined(policy: Policy, data: Data, given: object, wanted: Collection[str]) -> Source:
    if not (data.connection or data.table or data.join):
        return open_source(_own_path(policy, data) if given is None else given, wanted, data.sheet, data.columns)
    from fairspec.sources import database_files, joins, tables

    named = [(str(join.table), join.keys) for join in data.join]
    if given is None and data.connection_variable:
        request = Request(str(data.table or data.path), str(data.connection), wanted, data.sheet, data.columns)
        return tables.open_connection(data.connection_variable, request, named)
    first = _own_path(policy, data) if given is None else given
    if (
        data.table
        and isinstance(first, str | os.PathLike)
        and (given is None or database_files.is_database(Path(first)))
    ):
        return tables.open_file_tables(Request(Path(first), str(Path(first)), wanted), str(data.table), named)
    if data.connection or data.table:
        return open_source(first, wanted, data.sheet, data.columns)
    read = tables.columns_read(wanted, named)
    others = [(open_source(policy.locate(file), read), keys) for file, keys in named]
    return joins.join(open_source(first, read, data.sheet, data.columns), others, wanted)


def _own_path(policy: Policy, data: Data) -> Path:
    if data.path is None:
        raise error("no-data", f"{policy.name} names no data file", hint="add `path` to `data`, or use --data")
    return policy.locate(data.path)


def _narrowed(binder: Binder, source: SqlSource) -> tuple[SqlSource, dict[str, Any]]:
    """Keep the policy's own rows, and count those of them that each join did not match.

    Other rows then reach no later query, so that another model's values and ids cannot affect this one's verdict.
    """
    keys = binder.kept.keys if binder.kept else ()
    (cells,) = binder.cells([Query.of([*keys, *(join.unmatched for join in source.joins)])])
    kept_c, rows_c = _chosen_c(binder, cells), cells.tally.sums[ONE]
    if not kept_c.any():
        raise error("no-rows", f"{source.name} has no row where `{binder.where}`")
    joins = []
    for join in source.joins:
        axis = cells.tally.axes[join.unmatched]
        unmatched_c = axis.each(axis.values)
        if unmatched_c.all() and not join.is_empty:
            message = f"no row of {source.name} has a match in {join.table}, on {listing(join.keys)}"
            hint = "write the keys alike in both; if it has nothing on these rows yet, take it out of `join`"
            raise error("no-match", message, hint=hint)
        joins.append({"table": join.table, "keys": join.keys, "unmatched": int(rows_c[kept_c & unmatched_c].sum())})
    counts = {
        "where": binder.where and str(binder.where),
        "other_rows": int(rows_c[~kept_c].sum()),
        "joins": joins,
    }
    if not kept_c.all():
        source = source.narrowed(cells.tally.take(kept_c).onto(*keys))
    return source, counts


def _chosen_c(binder: Binder, cells: Cells) -> BoolArray:
    """A row that names no model may be this one's, so the policy must say that it is not."""
    if binder.kept is None:
        return cells.all_c
    surely_c, possibly_c = binder.kept.bounds(cells)
    for judge in binder.kept.judges.values():
        doubtful_c = possibly_c & ~surely_c & (judge.verdicts(cells) == Flaw.BLANK)
        column = judge.field.column
        hint = f"if such rows are not this policy's, add `and {spell(column.name)} != blank` to the `where` in `data`"
        cells.refuse(doubtful_c, "blank", column, "is blank", hint)
    return binder.kept_c(cells)
