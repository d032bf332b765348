"""One read-only transaction, in which every query sees the same snapshot."""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import FloatLoader

from fairspec.sdk.databases import Database, Kind, Table, find_table, quoted
from fairspec.sdk.sources import Request, fold
from fairspec_postgres.dialect import PostgresDialect

_OLDEST_VERSION = 140_000  # the first with `bit_xor`
# Unless the address says otherwise. A server that has gone silent is given up within about two minutes.
_DEFAULTS = {
    "fallback_application_name": "fairspec",
    "connect_timeout": 20,
    "keepalives_idle": 60,
    "keepalives_interval": 10,
    "keepalives_count": 6,
}
_SETTINGS = {
    "standard_conforming_strings": "on",
    "TimeZone": "UTC",
    "DateStyle": "ISO, YMD",
    "jit": "off",  # compiling a long query takes seconds, more than it saves
    "extra_float_digits": "3",  # the shortest digits that give the same float
}
_TABLES = """
    SELECT class.oid, nspname, relname, pg_table_is_visible(class.oid)
    FROM pg_catalog.pg_class AS class JOIN pg_catalog.pg_namespace AS space ON space.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)'"""
_COLUMNS = """
    SELECT attname, coalesce(base.typname, own.typname),
        CASE WHEN base.oid IS NULL THEN atttypmod ELSE own.typtypmod END,
        has_column_privilege(attrelid, attnum, 'SELECT')
    FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type AS own ON own.oid = atttypid
        LEFT JOIN pg_catalog.pg_type AS base ON base.oid = own.typbasetype
    WHERE attrelid = {table} AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["int2", "int4", "int8"], "integer"),
    **{"float4": "float32", "float8": "float64", "bool": "other"},
    **{"date": "date", "timestamp": "date", "timestamptz": "instant"},
}
_BIGINT_DIGITS, _FLOAT_DIGITS = 18, 15


class Server(Database):
    dialect = PostgresDialect()

    def __init__(self, request: Request) -> None:
        self._grants: list[str] = []
        try:
            options: dict[str, Any] = {**_DEFAULTS, **conninfo_to_dict(request.data), "client_encoding": "utf8"}
        except psycopg.Error:  # its text quotes the address
            raise ValueError("its address is not a valid URL; in a password, write `%` as `%25`") from None
        with _reported(self._grants):
            self.connection = psycopg.connect(prepare_threshold=None, **options)
            self._closer = weakref.finalize(self, self.connection.close)
            self._begin()
        self._cursors = count()

    def _begin(self) -> None:
        connection = self.connection
        if (
            connection.info.server_version < _OLDEST_VERSION
            or connection.info.parameter_status("server_encoding") != "UTF8"
        ):
            raise OSError("it is not PostgreSQL 14 or later, in UTF-8; read it through `adbc:postgresql:`")
        connection.adapters.register_loader("numeric", FloatLoader)  # such as a sum of integers
        connection.read_only = True
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        for name, value in _SETTINGS.items():  # for this transaction alone, so that a pool's next user is not affected
            connection.execute("SELECT set_config(%s, %s, true)", [name, value])
        # The server then stops a query whose client has been killed. On Windows it cannot.
        with suppress(psycopg.errors.InvalidParameterValue), connection.transaction():
            connection.execute("SET LOCAL client_connection_check_interval = '1s'")

    def open(self, request: Request) -> Table:
        tables = {}
        for oid, schema, name, is_visible in self.rows(_TABLES):
            tables[f"{schema}.{name}"] = oid, f"{quoted(schema)}.{quoted(name)}"
            if is_visible:
                tables[name] = tables[f"{schema}.{name}"]
        oid, table = find_table(request, tables)
        columns = self.rows(_COLUMNS.format(table=oid))
        wanted = set(map(fold, request.wanted))
        if denied := [quoted(name) for name, _, _, is_granted in columns if fold(name) in wanted and not is_granted]:
            self._grants.append(f"`GRANT SELECT ({', '.join(denied)}) ON {table}`")
        self.rows(f"SELECT FROM {table} LIMIT 0")  # its lock keeps the table from being emptied or replaced
        values = [_value(quoted(name), stored, modifier) for name, stored, modifier, _ in columns]
        return Table(table, [name for name, *_ in columns], [sql for sql, _ in values], [kind for _, kind in values])

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        with (
            _reported(self._grants),
            self.connection.transaction(),
        ):  # a savepoint, so that the snapshot outlives an error
            return self.connection.execute(sql.encode()).fetchall()

    def cells(self, sql: str) -> list[tuple[Any, ...]]:
        """The planner takes a bin of a number to have as many values as the number, and so would sort every row."""
        with _reported(self._grants), self.connection.transaction(force_rollback=True):
            self.connection.execute("SET LOCAL enable_sort = off")
            return self.connection.execute(sql.encode()).fetchall()

    def batches(self, sql: str, rows: int) -> Iterator[Any]:
        import pyarrow as pa

        types = {
            **dict.fromkeys(["int2", "int4", "int8"], pa.int64()),
            **{"float4": pa.float32(), "float8": pa.float64(), "numeric": pa.float64(), "bool": pa.bool_()},
            **{"date": pa.date32(), "timestamp": pa.timestamp("us"), "timestamptz": pa.timestamp("us", "UTC")},
        }
        with _reported(self._grants), self.connection.cursor(f"rows{next(self._cursors)}") as cursor:
            cursor.execute(sql.encode())
            schema = pa.schema(
                (column.name, types.get(column.type_display.partition("(")[0], pa.string()))
                for column in cursor.description or ()
            )
            while True:
                found = cursor.fetchmany(rows)
                columns = zip(*found) if found else [()] * len(schema)
                yield pa.record_batch(list(map(pa.array, columns, schema.types)), schema=schema)
                if len(found) < rows:
                    return

    def close(self) -> None:
        self._closer()


def _value(column: str, stored: str, modifier: int) -> tuple[str, Kind]:
    """Return a column's SQL and kind. What has no kind of its own, such as a UUID or an enum, is read as its text."""
    if _KINDS.get(stored) in ("date", "instant"):  # `infinity` is no day, and so is a blank
        return f"CASE WHEN isfinite({column}) THEN {column} END", _KINDS[stored]
    if stored in _KINDS:
        return column, _KINDS[stored]
    if stored == "numeric" and modifier >= 0:
        precision, scale = divmod(modifier - 4, 1 << 16)
        if scale == 0 and precision <= _BIGINT_DIGITS:
            return f"CAST({column} AS bigint)", "integer"
        if precision - scale <= _FLOAT_DIGITS:
            return f"CAST({column} AS float8)", "float64"
    return f'CAST({column} AS text) COLLATE "C"', "other" if stored == "numeric" else "text"


@contextmanager
def _reported(grants: Sequence[str]) -> Iterator[None]:
    """`grants` are those that the role lacks on columns that the policy names."""
    try:
        yield
    except psycopg.DataError as fault:  # its text may quote a value
        raise OSError(f"the server cannot work with one of its values ({type(fault).__name__})") from None
    except psycopg.errors.InsufficientPrivilege as fault:
        needed = f"; the role lacks {' and '.join(grants)}" if grants else ""
        raise OSError(f"{fault.diag.message_primary}{needed}") from None
    except psycopg.Error as fault:
        raise OSError(fault.diag.message_primary or str(fault).partition("\n")[0]) from None
