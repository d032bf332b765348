"""PostgreSQL, with the joins and the counting done in the server."""

from collections.abc import Mapping
from typing import Any

from fairspec.diagnostics import require_extra
from fairspec.hooks import hookimpl
from fairspec.sdk.sources import Reader, Request


def connect(request: Request) -> Any:
    require_extra("psycopg", "postgres", request.name)
    from fairspec_postgres.server import Server

    return Server(request)


@hookimpl
def fairspec_sources() -> Mapping[str, Reader]:
    return {"postgresql:": connect, "postgres:": connect}
