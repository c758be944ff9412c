"""Tables of the sample rows that real Spark and real Hive write into the Thrift metastore."""

import subprocess
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import product
from pathlib import Path

from .hive import run_hive
from .lake import unique
from .rows import Row, as_printed, parse_lines
from .samples import HIVE_COLUMNS, Column, definitions, values
from .spark import Spark

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
FORMATS = {
    "parquet": "STORED AS PARQUET",
    "orc": "STORED AS ORC",
    "text": "STORED AS TEXTFILE",
    "delimited": "ROW FORMAT DELIMITED FIELDS TERMINATED BY '|' COLLECTION ITEMS TERMINATED BY ','"
    " MAP KEYS TERMINATED BY '~' NULL DEFINED AS 'nil'",
    # Spark keeps the schema and the path of these in properties of its own.
    "using_parquet": "USING parquet",
    "using_orc": "USING orc",
}
# Values that are escaped in a folder's name, one that looks escaped already, and NULL.
ODD, DAY = "a/b=c:d e#?", date(1969, 12, 31)
PARTITION_COLUMNS = [
    Column("p_text", "STRING", [ODD, ODD, "100%25", None, "plain", "plain", "moved", "other"]),
    Column("p_date", "DATE", [DAY, DAY, DAY, DAY, date(2026, 10, 1), None, DAY, DAY]),
]


@dataclass(frozen=True)
class Shape:
    writer: str
    format: str
    storage: str
    partitioned: bool

    def __str__(self) -> str:
        kind = "partitioned" if self.partitioned else "flat"
        return f"{self.writer}_{self.format}_{self.storage}_{kind}"

    @property
    def columns(self) -> list[Column]:
        return HIVE_COLUMNS + PARTITION_COLUMNS if self.partitioned else HIVE_COLUMNS


SHAPES = [
    *(
        Shape(*each)
        for each in product(
            ["spark", "hive"], ["parquet", "orc", "text"], ["disk", "s3"], [False, True]
        )
    ),
    Shape("spark", "delimited", "disk", partitioned=False),
    Shape("hive", "delimited", "disk", partitioned=False),
    Shape("spark", "using_parquet", "s3", partitioned=True),
    Shape("spark", "using_orc", "disk", partitioned=False),
]


class HiveTables:
    """A new database, whose tables are written when they are first asked for."""

    def __init__(self, spark: Spark, folder: Path) -> None:
        self.spark, self.folder, self.database = spark, folder, unique("lab")
        self.written: dict[Shape, list[Row]] = {}
        self.seed = f"{self.database}.seed"
        columns = HIVE_COLUMNS + PARTITION_COLUMNS
        spark.run(
            f"CREATE DATABASE {self.database} LOCATION '{folder.as_uri()}'",
            f"CREATE TABLE {self.seed} ({definitions(columns)}) STORED AS ORC",
            f"INSERT INTO {self.seed} {values(columns)}",
        )

    def name(self, shape: Shape) -> str:
        return f"{self.database}.{shape}"

    def rows(self, shape: Shape) -> list[Row]:
        """Returns the table's rows as its writer reads them."""
        if shape not in self.written:
            write = self.write_with_spark if shape.writer == "spark" else self.write_with_hive
            self.written[shape] = write(shape)
        # Hive's readers show the NULL partition of a string column by its folder's name.
        return [
            {name: None if value == NULL_PARTITION else value for name, value in row.items()}
            for row in self.written[shape]
        ]

    def script(self, shape: Shape) -> list[str]:
        table = self.name(shape)
        root = f"s3a://hive/{self.database}" if shape.storage == "s3" else self.folder.as_uri()
        create = f"CREATE TABLE {table} ({definitions(HIVE_COLUMNS)})"
        storage = f"{FORMATS[shape.format]} LOCATION '{root}/{shape}'"
        select = f"SELECT {', '.join(column.name for column in HIVE_COLUMNS)}"
        if not shape.partitioned:
            return [f"{create} {storage}", f"INSERT INTO {table} {select} FROM {self.seed}"]

        partitioning = f"PARTITIONED BY ({definitions(PARTITION_COLUMNS)})"
        moved, other = (f"PARTITION (p_text='{p}', p_date='{DAY}')" for p in ("moved", "other"))
        native = shape.format.startswith("using")
        script = [
            f"{create} {storage} {partitioning}"
            if native
            else f"{create} {partitioning} {storage}",
            f"INSERT INTO {table} PARTITION (p_text, p_date)"
            f" SELECT * FROM {self.seed} WHERE id NOT IN (7, 8)",
            f"ALTER TABLE {table} ADD {moved} LOCATION '{root}/{shape}_elsewhere'",
            f"INSERT INTO {table} {moved} {select} FROM {self.seed} WHERE id = 7",
        ]
        insert = f"INSERT INTO {table} {other} {select} FROM {self.seed} WHERE id = 8"
        # Spark changes no table's format, and Hive no ORC table's.
        if shape.writer == "spark" or shape.format == "orc":
            return [*script, insert]
        # A partition keeps the format that its table had when it was made.
        own, foreign = (
            ("TEXTFILE", "PARQUET") if shape.format == "text" else ("PARQUET", "TEXTFILE")
        )
        alter = f"ALTER TABLE {table} SET FILEFORMAT"
        return [*script, f"{alter} {foreign}", insert, f"{alter} {own}"]

    def write_with_spark(self, shape: Shape) -> list[Row]:
        self.spark.run(*self.script(shape))
        return as_printed(self.spark.rows(self.name(shape)), shape.columns)

    def write_with_hive(self, shape: Shape) -> list[Row]:
        done = self.hive_run
        lines = done.stdout.split("\n")
        own = [line.partition("\t")[2] for line in lines if line.startswith(f"{shape}\t")]
        assert own, done.stderr[-4000:]
        return parse_lines(own, shape.columns)

    @cached_property
    def hive_run(self) -> subprocess.CompletedProcess[str]:
        """Hive is slow to start, so it writes and reads all of its tables in one run."""
        script = []
        for shape in SHAPES:
            if shape.writer == "hive":
                script += [*self.script(shape), f"SELECT '{shape}', t.* FROM {self.name(shape)} t"]
        return run_hive(script, self.folder / "hive-state")
