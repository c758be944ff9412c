"""Reads the Parquet files that a side wrote, with DuckDB and without that side's help."""

from functools import cache
from pathlib import Path

from .process import Failure
from .sides import duckdb
from .tables import Table, literal


def size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*.parquet"))


def require_same_rows(folder: Path, source: Table) -> None:
    values = ", ".join(f"CAST({name} AS {kind})" for name, kind in source.columns.items())
    expected, found = _source_digest(source.folder, values), _digest(folder, values)
    if found != expected:
        raise Failure(f"the files hold {found}, the source {expected}")


def require_statistics(folder: Path) -> None:
    lacking = duckdb.records(
        f"SELECT DISTINCT path_in_schema FROM parquet_metadata({_files(folder)}) "
        "WHERE stats_null_count IS NULL OR stats_null_count < num_values "
        "AND (stats_min_value IS NULL OR stats_max_value IS NULL) ORDER BY 1"
    )
    if lacking:
        raise Failure(f"no full statistics for {', '.join(row['path_in_schema'] for row in lacking)}")


def _files(folder: Path) -> str:
    return literal(folder / "**/*.parquet")


def _digest(folder: Path, values: str) -> str:
    [row] = duckdb.records(
        f"SELECT count(*) AS n, CAST(sum(hash(hash({values}))) AS VARCHAR) AS checksum "
        f"FROM read_parquet({_files(folder)}, hive_partitioning = false)"
    )
    return f"{row['n']} rows with checksum {row['checksum']}"


_source_digest = cache(_digest)
