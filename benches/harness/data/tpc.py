"""The data and queries of TPC-H and TPC-DS, from DuckDB's extensions."""

import math
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from ..folders import HOME, PROGRAMS, cached
from ..packages import installed
from ..process import output_of
from ..sides import duckdb
from ..tables import Table, literal

SNAPPY = "(FORMAT parquet, COMPRESSION snappy)"


@dataclass(frozen=True)
class Suite:
    name: str
    generator: str

    def records(self, sql: str) -> list[dict[str, Any]]:
        extension = installed("tpc", f"lib/*/site-packages/*/extensions/*/{self.name}.duckdb_extension")
        return duckdb.records(f"LOAD {literal(extension)}; {sql}", "tpc")

    def queries(self) -> dict[int, str]:
        return {row["query_nr"]: row["query"] for row in self.records(f"FROM {self.name}_queries()")}

    def tables(self, scale: float) -> list[Table]:
        def generate(folder: Path) -> None:
            sql = f"CALL {self.generator}(sf = {scale});"
            for name in schemas(self):
                (folder / name).mkdir()
                sql += f"COPY {name} TO {literal(folder / name / 'part-0.parquet')} {SNAPPY};"
            self.records(sql)

        folder = cached(HOME / f"data/{self.name}-{scale:g}", generate)
        return [Table(name, columns, folder / name) for name, columns in schemas(self).items()]


TPCH = Suite("tpch", "dbgen")
TPCDS = Suite("tpcds", "dsdgen")


@cache
def schemas(suite: Suite) -> dict[str, dict[str, str]]:
    tables: dict[str, dict[str, str]] = {}
    for row in suite.records(
        f"CALL {suite.generator}(sf = 0); SELECT table_name, column_name, data_type FROM duckdb_columns() "
        "WHERE NOT internal ORDER BY table_name, column_index"
    ):
        kind = {"VARCHAR": "STRING", "INTEGER": "INT"}.get(row["data_type"], row["data_type"])
        tables.setdefault(row["table_name"], {})[row["column_name"]] = kind
    return tables


def lineitem(scale: float, file_format: str) -> Table:
    """In files of 1.5 million rows, and at least four."""
    home = HOME / f"data/lineitem-{scale:g}"
    files = max(4, math.ceil(scale * 4))

    def parquet(folder: Path) -> None:
        for step in range(files):
            TPCH.records(
                f"CALL dbgen(sf = {scale}, children = {files}, step = {step});"
                f"COPY lineitem TO {literal(folder / f'part-{step:03}.parquet')} {SNAPPY}"
            )

    def orc(folder: Path) -> None:
        output_of([installed("pyarrow", "bin/python"), "-I", PROGRAMS / "to_orc.py", table.folder, folder])

    def text(folder: Path) -> None:
        for file in table.folder.iterdir():
            duckdb.records(
                f"COPY (FROM read_parquet({literal(file)})) TO {literal(folder / f'{file.stem}.txt')} "
                f"(FORMAT csv, DELIMITER '{table.delimiter}', QUOTE '', HEADER false)"
            )

    table = Table("lineitem", schemas(TPCH)["lineitem"], cached(home / "parquet", parquet))
    make = {"parquet": parquet, "orc": orc, "text": text}[file_format]
    return replace(table, format=file_format, folder=cached(home / file_format, make))
