"""An Iceberg catalog named `lake`, as each of the three programs opens it."""

import os
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import fs
from pyiceberg.catalog import load_catalog
from pyiceberg.catalog.sql import SqlCatalog

from gravitino.access import STORAGE

from .filters import Filter
from .rows import Row, normalize
from .spark import Spark

LAKE = "spark.sql.catalog.lake"


def unique(stem: str) -> str:
    """The servers keep their data between runs."""
    return f"{stem}_{uuid.uuid4().hex[:8]}"


def files_under(location: str) -> set[str]:
    parts = urlsplit(location)
    store = fs.LocalFileSystem()
    if parts.scheme.startswith("s3"):
        store = fs.S3FileSystem(
            endpoint_override=STORAGE["s3.endpoint"],
            region=STORAGE["client.region"],
            access_key=os.environ["AWS_ACCESS_KEY_ID"],
            secret_key=os.environ["AWS_SECRET_ACCESS_KEY"],
        )
    selector = fs.FileSelector(parts.netloc + parts.path, recursive=True, allow_not_found=True)
    return {each.path for each in store.get_file_info(selector) if each.is_file}


class Lake:
    """One new namespace in the REST catalog, or in the embedded catalog in `warehouse`."""

    def __init__(self, start_spark: Callable[[], Spark], warehouse: Path | None = None) -> None:
        self.start_spark = start_spark
        self.warehouse = warehouse
        self.namespace = unique("lab")

    @cached_property
    def catalog(self) -> Any:
        if self.warehouse is None:
            return load_catalog("lake")
        uri = f"sqlite:///{self.warehouse}/catalog.db"
        return SqlCatalog("lake", uri=uri, warehouse=self.warehouse.as_uri())

    @cached_property
    def spark(self) -> Spark:
        if self.warehouse is None:
            return self.start_spark()
        options = {
            "type": "jdbc",
            "uri": f"jdbc:sqlite:{self.warehouse}/catalog.db",
            "warehouse": self.warehouse.as_uri(),
            "io-impl": "org.apache.iceberg.hadoop.HadoopFileIO",
            "jdbc.schema-version": "V1",
            # Its check for the tables leaves a cursor open, whose lock stops every other writer.
            "jdbc.init-catalog-tables": "false",
        }
        return self.start_spark().fork({f"{LAKE}.{key}": value for key, value in options.items()})

    def table(self) -> Table:
        return Table(self, unique("t"))


@dataclass(frozen=True)
class Table:
    """Prints as its SQL name, and reads and writes through PyIceberg."""

    lake: Lake
    name: str

    def __str__(self) -> str:
        return f"lake.{self.identifier}"

    @property
    def identifier(self) -> str:
        return f"{self.lake.namespace}.{self.name}"

    def load(self) -> Any:
        return self.lake.catalog.load_table(self.identifier)

    def exists(self) -> bool:
        return bool(self.lake.catalog.table_exists(self.identifier))

    def create(self, **columns: Sequence[Any]) -> None:
        data = pa.table(columns)
        self.lake.catalog.create_table(self.identifier, data.schema).append(data)

    def append(self, records: Sequence[Any]) -> None:
        table = self.load()
        table.append(pa.Table.from_pylist(records, table.schema().as_arrow()))

    def rows(self) -> list[Row]:
        return normalize(self.load().scan().to_arrow().to_pylist(maps_as_pydicts="strict"))

    def ids(self) -> list[int]:
        return [row["id"] for row in self.rows()]

    def matches(self, filters: Sequence[Filter]) -> dict[str, list[int]]:
        table = self.load()
        return {
            each.sql: sorted(table.scan(each.for_pyiceberg(), ("id",)).to_arrow()["id"].to_pylist())
            for each in filters
        }

    def state(self) -> tuple[str, set[str]]:
        """Returns the current metadata file and all files in the table's folder."""
        table = self.load()
        return table.metadata_location, files_under(table.location())
