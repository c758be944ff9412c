"""Spark and PyIceberg read the engine's Iceberg tables, and it reads theirs."""

from dataclasses import replace
from functools import cache

import pytest

from harness.filters import expected, filters_on
from harness.layouts import BATCHES, LAYOUTS
from harness.rows import as_printed, normalize
from harness.samples import ICEBERG_COLUMNS, records

ROWS = normalize(records(ICEBERG_COLUMNS))
each_layout = pytest.mark.parametrize("layout", LAYOUTS)


def filters_for_peers(layout):
    """A partitioned table needs few: its partition values are all compared with Spark's."""
    return filters_on(LAYOUTS[layout].sources, thorough=layout == "unpartitioned")


@cache
def by_spark(lake, layout):
    table = lake.table()
    lake.spark.run(*LAYOUTS[layout].script(table))
    return table


@cache
def by_pyiceberg(lake, layout):
    table = lake.table()
    # PyIceberg can neither partition by a NaN nor truncate bytes.
    unable = {"identity": {"FLOAT", "DOUBLE"}, "truncate": {"BINARY"}}.get(layout, set())
    sources = [column for column in LAYOUTS[layout].sources if column.type not in unable]
    lake.spark.run(replace(LAYOUTS[layout], sources=sources).create(table))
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
    table, filters = by_engine(lake, layout), filters_for_peers(layout)
    assert lake.spark.rows(table) == ROWS
    assert lake.spark.matches(table, filters) == expected(filters)


@each_layout
def test_pyiceberg_reads_ours(catalog, by_engine, layout):
    _, lake = catalog
    table, filters = by_engine(lake, layout), filters_for_peers(layout)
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
    table = write(lake, layout)
    filters = filters_on(LAYOUTS[layout].sources, thorough=writer == "spark")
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
                assert field in file.upper_bounds, column.name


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
