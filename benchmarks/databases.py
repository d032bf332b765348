"""Ten rules on a table in PostgreSQL, beside one bare GROUP BY of their columns and beside fetching the rows.

Run it with a number of rows, or with none for ten million. The server has its default settings.
"""

import os
import sys
import warnings
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from measuring import FAIRSPEC, TEN_RULES, header, inside, row, scratch, whole
from servers import postgres

VARIABLE = "FAIRSPEC_CONNECTION_WAREHOUSE"
COLUMNS = "g, sex, age, y, z"
TABLE = """
    SELECT setseed(0);
    CREATE TABLE loans AS SELECT
        at AS loan, at / 3 AS applicant, 'group ' || trait % 5 AS g,
        CASE WHEN trait / 5 % 2 = 0 THEN 'female' ELSE 'male' END AS sex, 18 + trait / 10 % 60 AS age,
        random() AS score, (random() < 0.5)::int AS y, (random() < 0.5)::int AS z
    FROM generate_series(1, {rows}) AS at, abs(hashint4(at / 3) / 2) AS trait"""
CHECKS = {
    "Ten rules": "prediction = z",
    "With decisions from a score": "prediction = 1 if score >= 0.5 else 0",
    "With an `id` that never repeats": "prediction = z, id = loan",
    "With three rows for each `id`": "prediction = z, id = applicant",
}


def group_by():
    import psycopg

    connection = psycopg.connect(os.environ[VARIABLE])
    return lambda: connection.execute(f"SELECT {COLUMNS}, count(*) FROM loans GROUP BY {COLUMNS}").fetchall()


def read_sql():
    import pandas as pd
    import psycopg

    warnings.simplefilter("ignore", UserWarning)  # pandas would rather have SQLAlchemy, which adds to its time
    connection = psycopg.connect(os.environ[VARIABLE])
    return lambda: pd.read_sql(f"SELECT {COLUMNS} FROM loans", connection)


def check(policy):
    import fairspec

    return lambda: fairspec.check(policy)


def main(rows=10_000_000):
    server = postgres()
    server.execute(TABLE.format(rows=rows))
    server.execute("VACUUM ANALYZE loans")
    os.environ[VARIABLE] = server.address
    bare, fetched = inside(group_by), inside(read_sql)
    header(f"{rows:,} rows", "Cost", "Times the `GROUP BY`", "Share of `read_sql`")

    def show(name, cost):
        row(name, cost, f"{cost.seconds / bare.seconds:.1f}", f"{cost.seconds / fetched.seconds:.2f}")

    show("One bare `GROUP BY`", bare)
    show("`pandas.read_sql`", fetched)
    for name, keys in CHECKS.items():
        data = f"data {{ connection = warehouse, table = loans, outcome = y, {keys} }}"
        policy = scratch("warehouse.fair", f"fairspec 1\n{data}\n{TEN_RULES}")
        show(name, inside(check, policy))
        if name == "Ten rules":
            show("The same, as a whole command", whole(FAIRSPEC, "check", policy))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
