"""A real PostgreSQL and an S3 server, on loopback. Each starts when a test first asks; without it, the test skips.

monkeypatch.setenv("FAIRSPEC_CONNECTION_WAREHOUSE", postgres().address)
postgres().load("risk.loans", arrow_table)
"""

import atexit
import functools
import os
import shutil
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pytest

PASSWORD = "correct-horse-9"
_TYPES = {
    **dict.fromkeys(["string", "large_string", "string_view", "null"], "text"),
    **{"int8": "smallint", "int16": "smallint", "int32": "integer", "int64": "bigint", "bool": "boolean"},
    **{"float": "real", "double": "double precision", "date32[day]": "date"},
}


def _require(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _sql_type(stored):
    if pa.types.is_timestamp(stored):
        return "timestamptz" if stored.tz else "timestamp"
    return _TYPES[str(stored)]


@dataclass(frozen=True)
class Postgres:
    port: int

    def address_of(self, user, password=PASSWORD):
        return f"postgresql://{user}:{password}@127.0.0.1:{self.port}/postgres"

    @property
    def address(self):
        """Of a role that may read every table, and write none."""
        return self.address_of("reader")

    def connect(self):
        import psycopg

        return psycopg.connect(self.address_of("owner"), autocommit=True, options="-c lock_timeout=5s")

    def execute(self, sql):
        with self.connect() as connection:
            cursor = connection.execute(sql.encode())
            return cursor.fetchall() if cursor.description else None

    def load(self, name, table, types=None):
        """Make or replace a table, from an Arrow table or a frame. `types` gives some columns another SQL type."""
        table = pa.table(table)
        plain = [one.cast(one.type.value_type) if pa.types.is_dictionary(one.type) else one for one in table.columns]
        table = pa.table(plain, table.column_names)
        schema, _, bare = name.rpartition(".")
        schema = _quoted(schema or "public")
        target = f"{schema}.{_quoted(bare)}"
        columns = [f"{_quoted(one.name)} {(types or {}).get(one.name) or _sql_type(one.type)}" for one in table.schema]
        self.execute(
            f"CREATE SCHEMA IF NOT EXISTS {schema}; DROP TABLE IF EXISTS {target} CASCADE;"
            f"CREATE TABLE {target} ({', '.join(columns)})"
        )
        with self.connect() as connection, connection.cursor().copy(f"COPY {target} FROM STDIN CSV".encode()) as copy:
            for batch in table.to_batches(100_000):
                text = pa.BufferOutputStream()
                pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
                copy.write(text.getvalue().to_pybytes())
        self.execute(f"ANALYZE {target}")


@functools.cache
def postgres():
    found = [*filter(None, [shutil.which("initdb")]), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    _require(found and find_spec("psycopg"), "PostgreSQL")
    folder = Path(tempfile.mkdtemp(prefix="fairspec-postgres-"))
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    (folder / "password").write_text(PASSWORD)
    for path in (folder, folder / "password") if user else ():
        shutil.chown(path, user)

    def run(program, *arguments):
        command = [Path(found[-1]).with_name(program), "-D", folder / "data", *arguments]
        subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        server = Postgres(free.getsockname()[1])
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    run("initdb", "-U", "owner", "--pwfile", "password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "-N")
    options = f"-h 127.0.0.1 -p {server.port} -c unix_socket_directories= -c fsync=off -c TimeZone=Asia/Tokyo"
    run("pg_ctl", "-l", "log", "-o", options, "-w", "start")
    atexit.register(run, "pg_ctl", "-m", "immediate", "stop")
    server.execute(f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data")
    return server


@dataclass(frozen=True)
class Bucket:
    port: int

    def address_of(self, prefix):
        options = f"region=us-east-1&scheme=http&endpoint_override=127.0.0.1:{self.port}"
        return f"s3://dummy:{PASSWORD}@bucket/{prefix}?{options}"

    @functools.cached_property
    def client(self):
        import boto3

        keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": PASSWORD}
        return boto3.client("s3", endpoint_url=f"http://127.0.0.1:{self.port}", region_name="us-east-1", **keys)

    def upload(self, folder, prefix):
        """Copy a folder's files to below a prefix."""
        for file in filter(Path.is_file, Path(folder).rglob("*")):
            key = f"{prefix}/{file.relative_to(folder).as_posix()}"
            self.client.put_object(Bucket="bucket", Key=key, Body=file.read_bytes())


@functools.cache
def bucket():
    _require(find_spec("moto"), "moto")
    from moto.server import ThreadedMotoServer

    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"  # so that no client looks beyond this server for credentials
    os.environ |= {"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": PASSWORD, "AWS_DEFAULT_REGION": "us-east-1"}
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    atexit.register(server.stop)
    made = Bucket(server.get_host_and_port()[1])
    made.client.create_bucket(Bucket="bucket")
    return made
