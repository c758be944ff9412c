"""Tables of the sample rows that real Spark and real Hive write into the Thrift metastore."""

import os
import subprocess
from dataclasses import dataclass
from datetime import date
from itertools import product
from pathlib import Path

from .lake import unique
from .rows import Row, as_printed, parse_lines
from .samples import HIVE_COLUMNS, Column, definitions, values
from .spark import Spark

HIVE = Path(__file__).parents[1] / "hive" / "hive"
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
        if shape not in self.written and shape.writer == "spark":
            self.spark.run(*self.script(shape))
            self.written[shape] = as_printed(self.spark.rows(self.name(shape)), shape.columns)
        elif shape not in self.written:
            # Hive is slow to start, so it writes all of its tables at once.
            self.write_with_hive([each for each in SHAPES if each.writer == "hive"])
        return self.written[shape]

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
        if shape.writer == "hive":
            # The older partitions keep their format. Spark cannot change a table's.
            later = "PARQUET" if shape.format == "orc" else "ORC"
            script.append(f"ALTER TABLE {table} SET FILEFORMAT {later}")
        return [*script, f"INSERT INTO {table} {other} {select} FROM {self.seed} WHERE id = 8"]

    def write_with_hive(self, shapes: list[Shape]) -> None:
        script = [statement for shape in shapes for statement in self.script(shape)]
        script += [f"SELECT '{shape}', t.* FROM {self.name(shape)} t" for shape in shapes]
        lines = run_hive(script, self.folder / "hive-state")
        for shape in shapes:
            own = (line.partition("\t")[2] for line in lines if line.startswith(f"{shape}\t"))
            # Hive 3.1 shows the NULL partition of a string column by its folder's name.
            own = (line.replace("__HIVE_DEFAULT_PARTITION__", "NULL") for line in own)
            self.written[shape] = parse_lines(own, shape.columns)


def run_hive(statements: list[str], state: Path) -> list[str]:
    settings = [
        "hive.exec.dynamic.partition.mode=nonstrict",
        # Each of these would add a job to every INSERT.
        "hive.merge.mapfiles=false",
        "hive.stats.autogather=false",
        "hive.stats.column.autogather=false",
    ]
    state.mkdir(exist_ok=True)
    file = state / "script.sql"
    file.write_text("".join(f"{each};\n" for each in [f"SET {s}" for s in settings] + statements))
    done = subprocess.run(
        [HIVE, "-S", "--hiveconf", "hive.metastore.uris=thrift://127.0.0.1:9083", "-f", file],
        cwd=state,
        env=os.environ | {"HIVE_STATE": str(state)},
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-4000:]
    return done.stdout.decode(errors="replace").split("\n")
