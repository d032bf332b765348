"""Object stores, through Arrow's file systems. A table is an object, or a folder of Parquet objects."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from operator import and_
from pathlib import PurePosixPath

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyarrow import fs

from fairspec.core.files import ScratchFile
from fairspec.core.text import fold
from fairspec.diagnostics import error
from fairspec.sdk.databases import Catalog
from fairspec.sdk.sources import Request
from fairspec.sources import folders
from fairspec.sources.arrow import ArrowSource, scanning
from fairspec.sources.engine import SqlSource
from fairspec.sources.inputs import open_path
from fairspec.sources.suffixes import PARQUET


class Store(Catalog):
    """The address is a prefix, such as `s3://bucket/fairness`, and a table's name is a path below it."""

    def __init__(self, request: Request) -> None:
        try:
            self.system, prefix = fs.FileSystem.from_uri(request.data)
        except pa.ArrowInvalid:  # its text quotes the whole address
            raise ValueError("its address is not a URL such as `s3://bucket/prefix?region=eu-west-1`") from None
        self.prefix = PurePosixPath(prefix)

    def open(self, request: Request) -> SqlSource:
        below = PurePosixPath(request.data)
        if below.is_absolute() or ".." in below.parts or "://" in request.data or "\\" in request.data:
            hint = "write a path below the connection's prefix, such as `predictions/2027.parquet`"
            raise error("not-local", f"{request.name} leads out of its connection", hint=hint)
        path = self.prefix / below
        found = self.system.get_file_info(str(path))
        if found.type == fs.FileType.NotFound:
            raise OSError("there is no such object or folder")
        source: SqlSource
        if found.is_file and path.suffix.lower() not in PARQUET:
            source = self._copied(request, path)
        else:
            self._refuse_logged(request, path)
            objects = [found] if found.is_file else self._parquet_objects(path)
            source = StoredSource(request, self.system, objects, path.parent if found.is_file else path)
        source.table_name = path.name.partition(".")[0]
        return source

    def _copied(self, request: Request, path: PurePosixPath) -> SqlSource:
        """Text, workbooks and archives are read as on a disk, from a private copy."""
        copy = ScratchFile("".join(path.suffixes[-2:]))
        fs.copy_files(str(path), str(copy.path), source_filesystem=self.system)
        source = open_path(replace(request, data=copy.path))
        source.files, source.copies = (), (*source.copies, copy)
        return source

    def _refuse_logged(self, request: Request, path: PurePosixPath) -> None:
        within = [folder for folder in (path, *path.parents) if folder.is_relative_to(self.prefix) and folder.name]
        for folder in within:
            for marker, kind in folders.LOGGED.items():
                inner = PurePosixPath(marker)
                listed = self.system.get_file_info(fs.FileSelector(str(folder / inner.parent), allow_not_found=True))
                if any(PurePosixPath(entry.path).match(inner.name) for entry in listed):
                    raise _logged(request.name, kind)

    def _parquet_objects(self, folder: PurePosixPath) -> list[fs.FileInfo]:
        objects = []
        for entry in sorted(self.system.get_file_info(fs.FileSelector(str(folder), recursive=True)), key=_path):
            below = PurePosixPath(entry.path).relative_to(folder)
            for marker, kind in folders.LOGGED.items():
                if below.match(marker):
                    raise _logged(str(folder.name / below.parent), kind)
            if not entry.is_file or any(map(folders.is_passed_over, below.parts)):
                continue
            if below.suffix.lower() in PARQUET or self._starts_as_parquet(entry):
                objects.append(entry)
            elif "=" in below.parent.name and entry.size:
                raise OSError(f"{below} is in a partition, and is not Parquet")
        if not objects:
            raise OSError("the folder holds no Parquet object")
        return objects

    def _starts_as_parquet(self, entry: fs.FileInfo) -> bool:
        with self.system.open_input_file(entry.path) as content:
            return bool(content.read(4) == b"PAR1")

    def close(self) -> None:
        """It holds nothing open."""


def _path(entry: fs.FileInfo) -> str:
    return str(entry.path)


def _logged(name: str, kind: str) -> Exception:
    message = f"{name} has files of {kind} table, and only the table's log says which of their rows count"
    return error("logged-table", message, hint="load the table with its own library, and pass the frame")


class StoredSource(ArrowSource):
    """Each pass streams only the columns that it reads, from the objects that were there at the start."""

    def __init__(
        self, request: Request, system: fs.FileSystem, objects: Sequence[fs.FileInfo], root: PurePosixPath
    ) -> None:
        self.system, self.objects = system, objects
        paths = list(map(_path, objects))
        schema = pa.unify_schemas([pq.read_schema(path, filesystem=system) for path in paths])
        partitions = folders.partitions_of([PurePosixPath(path).relative_to(root) for path in paths])
        partitions = {key: values for key, values in partitions.items() if fold(key) not in map(fold, schema.names)}
        places = [
            reduce(and_, (ds.field(key) == values[at] for key, values in partitions.items()), ds.scalar(True))
            for at in range(len(paths))
        ]
        schema = pa.schema([*schema, *(pa.field(key, pa.string()) for key in partitions)])
        dataset = ds.FileSystemDataset.from_paths(paths, schema, ds.ParquetFileFormat(), system, places)
        super().__init__(request, scanning(dataset))

    @contextmanager
    def reading(self, columns: Collection[int]) -> Iterator[None]:
        with super().reading(columns):
            yield
            now = self.system.get_file_info(list(map(_path, self.objects)))
        if any((old.size, old.mtime) != (new.size, new.mtime) for old, new in zip(self.objects, now)):
            raise error("changed", f"{self.name} changed while it was being read", hint="run again when it is whole")
