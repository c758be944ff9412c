"""A folder of data files with its schema, and how each side declares it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

FORMATS = ("parquet", "orc", "text")


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


@dataclass(frozen=True)
class Table:
    name: str
    columns: Mapping[str, str]
    """Types in the spelling that Hive, Spark and DuckDB share."""
    folder: Path
    format: str = "parquet"
    delimiter: str = "|"

    @property
    def schema(self) -> str:
        return "(\n" + ",\n".join(f"  {name} {kind}" for name, kind in self.columns.items()) + ")"

    def for_engine(self, database: str) -> str:
        layout = f"STORED AS {self.format.upper()}"
        if self.format == "text":
            layout = f"ROW FORMAT DELIMITED FIELDS TERMINATED BY '{self.delimiter}' STORED AS TEXTFILE"
        return (
            f"CREATE DATABASE IF NOT EXISTS spark_catalog.{database};\n"
            f"CREATE EXTERNAL TABLE spark_catalog.{database}.{self.name} {self.schema}\n"
            f"{layout}\nLOCATION {literal(self.folder)};\n"
        )

    def for_spark(self, database: str) -> str:
        """A table on Spark's own readers, which needs no metastore."""
        source = f"csv OPTIONS (sep '{self.delimiter}')" if self.format == "text" else self.format
        return (
            f"CREATE DATABASE IF NOT EXISTS spark_catalog.{database};\n"
            f"CREATE TABLE spark_catalog.{database}.{self.name} {self.schema}\n"
            f"USING {source}\nLOCATION {literal(self.folder)};\n"
        )

    def for_duckdb(self) -> str:
        files = literal(self.folder / "*")
        source = f"read_parquet({files})"
        if self.format == "text":
            source = (
                f"read_csv({files}, delim = '{self.delimiter}', quote = '', escape = '', header = false, "
                f"auto_detect = false, columns = {dict(self.columns)})"
            )
        return f"CREATE VIEW {self.name} AS FROM {source};\n"
