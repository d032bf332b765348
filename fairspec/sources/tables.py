"""Tables by name, from a connection or from a database's file."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import unquote

from fairspec import registry
from fairspec.diagnostics import InputError, error, listing
from fairspec.sdk.databases import Catalog, Database, Table
from fairspec.sdk.sources import Request
from fairspec.sources.database import DatabaseSource
from fairspec.sources.database_files import catalog_of
from fairspec.sources.engine import SqlSource
from fairspec.sources.inputs import as_source
from fairspec.sources.joins import Keys, join

Joins = Sequence[tuple[str, Keys]]
"""Tables by name, each with its keys."""

# Both are generous: a password that has a stray `@`, `/` or `&` is the very one that a driver's message quotes.
_BEFORE_HOST = re.compile(r":(?!//)(.*)@", re.DOTALL)
_AS_OPTION = re.compile(r"(?:pass|pwd|secret|token|key|sig)\w*\s*=(.*?)(?=[&; ]\w+=|$)", re.IGNORECASE | re.DOTALL)


def open_connection(variable: str, request: Request, joins: Joins) -> SqlSource:
    """Open the table `request.data`, at the address that a variable of the environment holds.

    `request.name` is the connection's name, which is all that any message says of it.
    """
    readers = {key: reader for key, (_, reader) in registry.supplied("sources").items() if key.endswith(":")}
    what = f"the connection `{request.name}`"
    address = os.environ.get(variable, "").strip()
    if not address:
        hint = f"set the environment variable {variable}, to a URL such as `postgresql://reader@host/database`"
        raise error("no-connection", f"{what} has no address", hint=hint)
    scheme = address.partition(":")[0].lower() + ":"
    if scheme not in readers:
        hint = f"{variable} must start with one of {listing(sorted(readers), 30)}"
        raise error("no-connection", f"the address of {what} is of no known kind", hint=hint)
    with _reported(f"cannot open {what}", address):
        catalog = readers[scheme](Request(address, what))
    return _open_tables(catalog, request, joins, address)


def open_file_tables(request: Request, table: str, joins: Joins) -> SqlSource:
    """Open a table of the SQLite or DuckDB file `request.data`."""
    with _reported(f"cannot read {request.name}"):
        catalog = catalog_of(request.data)
    return _open_tables(catalog, replace(request, data=table), joins)


def columns_read(wanted: Collection[str], joins: Joins) -> list[str]:
    """Return the names that may be read in any one of the tables: `status`, too, if `outcomes.status` is wanted."""
    names = [*wanted, *(name for _, keys in joins for pair in keys for name in pair)]
    return [*names, *(name.partition(".")[2] for name in names if joins and "." in name)]


def _open_tables(catalog: Catalog, request: Request, joins: Joins, address: str = "") -> SqlSource:
    names = columns_read(request.wanted, joins)

    def opened(own: Request) -> SqlSource:
        own = replace(own, name=f"{request.name}:{own.data}", wanted=names)
        with _reported(f"cannot read {own.name}", address):
            return open_table(catalog, own)

    try:
        source = opened(request)
        if joins:
            source = join(source, [(opened(Request(table, "")), pairs) for table, pairs in joins], request.wanted)
    except BaseException:
        catalog.close()
        raise
    source.catalog = catalog
    return source


def open_table(catalog: Catalog, request: Request) -> SqlSource:
    found = catalog.open(request)
    if isinstance(catalog, Database) and isinstance(found, Table):
        found = DatabaseSource.of(request.name, catalog, found)
    source: SqlSource = as_source(found, request)
    source.table_name = source.table_name or str(request.data).rpartition(".")[2]
    return source


@contextmanager
def _reported(what: str, address: str = "") -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError) as fault:
        cause = getattr(fault, "strerror", None) or str(fault).partition("\n")[0]
        raise error("unreadable", f"{what}: {without_secrets(cause, address)}") from None


def without_secrets(text: str, address: str) -> str:
    """Hide an address's passwords and keys, and every word of them."""
    after_scheme = address.partition("://")[2] or address.rpartition("adbc:")[2].partition(":")[2]
    secrets = [*_BEFORE_HOST.findall(after_scheme), *_AS_OPTION.findall(address)]
    secrets += list(map(unquote, secrets))
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "***")
    words = {word.lower() for secret in secrets for word in re.findall(r"[^\W_]+", secret)}
    return re.sub(r"[^\W_]+", lambda word: "***" if word[0].lower() in words else word[0], text)
