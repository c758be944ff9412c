"""The engine reads what real Spark and real Hive wrote into the Thrift metastore."""

import pytest

from harness.filters import expected, filters_on
from harness.hive_tables import PARTITION_COLUMNS, SHAPES, Shape
from harness.rows import as_printed, normalize
from harness.samples import HIVE_COLUMNS, records

each_shape = pytest.mark.parametrize("shape", SHAPES, ids=str)
PLAIN = Shape("spark", "parquet", "disk", partitioned=False)


@each_shape
def test_the_writer_reads_back_the_samples(hive_tables, shape):
    samples = as_printed(normalize(records(shape.columns)), shape.columns)
    assert hive_tables.rows(shape) == samples


@each_shape
def test_rows(engine, hive_tables, shape):
    theirs = hive_tables.rows(shape)
    assert engine.rows(f"hive.{hive_tables.name(shape)}", shape.columns) == theirs


@each_shape
def test_filters(engine, hive_tables, shape):
    hive_tables.rows(shape)
    filters = filters_on(HIVE_COLUMNS, thorough=shape.storage == "disk" and not shape.partitioned)
    if shape.partitioned:
        filters += filters_on(PARTITION_COLUMNS)
    assert engine.matches(f"hive.{hive_tables.name(shape)}", filters) == expected(filters)


@pytest.mark.parametrize("shape", [s for s in SHAPES if s.storage == "disk"], ids=str)
def test_count_and_nested_fields(engine, hive_tables, shape):
    hive_tables.rows(shape)
    table = f"hive.{hive_tables.name(shape)}"
    script = f"""
        SELECT count(*) FROM {table};
        SELECT c_struct.s, c_array[1], c_map['a'] FROM {table} WHERE c_struct.n = 1"""
    assert engine.ok(script) == '9\nsay "x"\t2\t1\n'


def test_a_name_without_a_catalog_falls_back_to_the_metastore(engine, hive_tables):
    theirs = hive_tables.rows(PLAIN)
    assert engine.rows(hive_tables.name(PLAIN), PLAIN.columns) == theirs


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO hive.{table} SELECT * FROM hive.{table}",
        "INSERT OVERWRITE TABLE hive.{table} SELECT * FROM hive.{table} WHERE id = 1",
        "DROP TABLE hive.{table}",
        "CREATE EXTERNAL TABLE hive.{table}_new (id INT) LOCATION '{folder}'",
        "CREATE DATABASE hive.{database}_new",
    ],
    ids=["insert", "overwrite", "drop", "create table", "create database"],
)
def test_the_metastore_is_read_only(engine, spark, hive_tables, tmp_path, statement):
    before = hive_tables.rows(PLAIN)
    table, database = hive_tables.name(PLAIN), hive_tables.database
    message = engine.fails(statement.format(table=table, database=database, folder=tmp_path))
    assert "engine.metastore.writable" in message
    spark.run(f"REFRESH TABLE {table}")
    assert as_printed(spark.rows(table), PLAIN.columns) == before
    assert not spark.query(f"SHOW TABLES IN {database} LIKE '*_new'")
    assert not spark.query(f"SHOW DATABASES LIKE '{database}_new'")
