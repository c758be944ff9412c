"""Spark and PyIceberg read the engine's Iceberg tables, and it reads theirs."""

from functools import cache

import pytest

from harness.filters import expected
from harness.layouts import BATCHES, LAYOUTS
from harness.rows import as_printed, normalize
from harness.samples import ICEBERG_COLUMNS, records

ROWS = normalize(records(ICEBERG_COLUMNS))
each_layout = pytest.mark.parametrize("layout", LAYOUTS)


@cache
def by_spark(lake, layout):
    table = lake.table()
    lake.spark.run(*LAYOUTS[layout].script(table))
    return table


@cache
def by_pyiceberg(lake, layout):
    table = lake.table()
    lake.spark.run(LAYOUTS[layout].create(table))
    for ids in BATCHES:
        table.append(records(ICEBERG_COLUMNS, ids))
    return table


@pytest.fixture(scope="module")
def by_engine(catalogs):
    engines = {lake: engine for engine, lake in catalogs.values()}

    @cache
    def write(lake, layout):
        table = lake.table()
        engines[lake].with_flags("--dialect", "spark").ok(";\n".join(LAYOUTS[layout].script(table)))
        return table

    return write


@each_layout
def test_spark_reads_ours(catalog, by_engine, layout):
    _, lake = catalog
    table, filters = by_engine(lake, layout), LAYOUTS[layout].filters
    assert lake.spark.rows(table) == ROWS
    assert lake.spark.matches(table, filters) == expected(filters)


@each_layout
def test_pyiceberg_reads_ours(catalog, by_engine, layout):
    _, lake = catalog
    table, filters = by_engine(lake, layout), LAYOUTS[layout].filters
    assert table.rows() == ROWS
    assert table.matches(filters) == expected(filters)


@each_layout
def test_schema_and_partitions_are_sparks(catalog, by_engine, layout):
    _, lake = catalog
    ours, theirs = by_engine(lake, layout), by_spark(lake, layout)
    assert ours.load().schema() == theirs.load().schema()
    assert ours.load().spec().fields == theirs.load().spec().fields
    assert lake.spark.rows(ours, "id, _partition") == lake.spark.rows(theirs, "id, _partition")


@each_layout
@pytest.mark.parametrize("writer", ["spark", "pyiceberg", "engine"])
def test_we_read(catalog, by_engine, writer, layout):
    engine, lake = catalog
    write = {"spark": by_spark, "pyiceberg": by_pyiceberg, "engine": by_engine}[writer]
    table, filters = write(lake, layout), LAYOUTS[layout].filters
    assert engine.rows(table, ICEBERG_COLUMNS) == as_printed(ROWS, ICEBERG_COLUMNS)
    assert engine.with_flags("--dialect", "spark").matches(table, filters) == expected(filters)


def test_our_files_carry_full_statistics(catalog, by_engine):
    _, lake = catalog
    table = by_engine(lake, "unpartitioned").load()
    for task in table.scan().plan_files():
        for column in ICEBERG_COLUMNS:
            if "<" in column.type:
                continue
            file, field = task.file, table.schema().find_field(column.name).field_id
            assert file.value_counts[field] == file.record_count, column.name
            assert file.column_sizes[field] > 0, column.name
            unordered = file.null_value_counts[field]
            if column.type in {"FLOAT", "DOUBLE"}:
                unordered += file.nan_value_counts[field]
            if unordered < file.record_count:
                assert field in file.lower_bounds, column.name
                # No short value is greater than a run of 0xFF bytes.
                assert field in file.upper_bounds or column.type == "BINARY", column.name


def test_delete_files_are_refused_by_name(catalog):
    engine, lake = catalog
    table = lake.table()
    lake.spark.run(
        f"CREATE TABLE {table} USING iceberg TBLPROPERTIES ('write.delete.mode'='merge-on-read')"
        " AS SELECT id FROM range(0, 9, 1, 1)",
        f"DELETE FROM {table} WHERE id = 4",
    )
    assert lake.spark.query(f"SELECT count(*) FROM {table}.delete_files") == [(1,)]
    for selection in ("*", "count(*)"):
        assert "delete file" in engine.fails(f"SELECT {selection} FROM {table}").lower()
