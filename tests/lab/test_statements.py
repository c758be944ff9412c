"""Statements that change Iceberg tables, as Spark and PyIceberg see their effect."""

import pytest

from harness.lake import Lake, unique

MODE = "spark.sql.sources.partitionOverwriteMode"


def contents(table):
    ids = table.ids()
    assert [row["id"] for row in table.lake.spark.rows(table)] == ids
    return ids


def partitioned(engine, lake):
    table = lake.table()
    engine.ok(f"""
        CREATE TABLE {table} (id INT, p STRING) USING iceberg PARTITIONED BY (p);
        INSERT INTO {table} VALUES (1, 'a'), (2, 'b'), (3, NULL)""")
    return table


def test_create_table_as_select(catalog):
    engine, lake = catalog
    source, table = partitioned(engine, lake), lake.table()
    engine.ok(f"""
        CREATE TABLE {table} USING iceberg PARTITIONED BY (bucket(2, id))
        AS SELECT id, p AS renamed FROM {source} WHERE id > 1""")
    rows = [{"id": 2, "renamed": "b"}, {"id": 3, "renamed": None}]
    assert table.rows() == lake.spark.rows(table) == rows
    assert str(table.load().spec().fields[0].transform) == "bucket[2]"


def test_an_empty_table(catalog):
    engine, lake = catalog
    table = lake.table()
    assert engine.ok(f"CREATE TABLE {table} (id INT) USING iceberg; SELECT * FROM {table}") == ""
    assert contents(table) == []


@pytest.mark.parametrize(
    ("dialect", "settings", "clause", "ids"),
    [
        ("hive", {}, "VALUES (4, 'a'), (5, 'c')", [2, 3, 4, 5]),
        ("hive", {}, "VALUES (4, CAST(NULL AS STRING))", [1, 2, 4]),
        ("spark", {}, "VALUES (4, 'a'), (5, 'c')", [4, 5]),
        ("spark", {MODE: "dynamic"}, "VALUES (4, 'a')", [2, 3, 4]),
        ("hive", {MODE: "static"}, "VALUES (4, 'a')", [4]),
        ("spark", {}, "PARTITION (p = 'b') VALUES (4)", [1, 3, 4]),
        ("spark", {}, "PARTITION (p = 'b') SELECT id FROM {table} WHERE id < 0", [1, 3]),
        ("spark", {}, "SELECT id + 10, p FROM {table}", [11, 12, 13]),
    ],
    ids=["hive", "null", "spark", "dynamic", "static", "named", "no rows", "own target"],
)
def test_insert_overwrite(catalog, dialect, settings, clause, ids):
    engine, lake = catalog
    table = partitioned(engine, lake)
    engine = engine.with_flags("--dialect", dialect).with_settings(settings)
    engine.ok(f"INSERT OVERWRITE TABLE {table} {clause.format(table=table)}")
    assert contents(table) == ids
    assert table.load().current_snapshot().summary["total-records"] == str(len(ids))


def test_writers_take_turns(catalog):
    engine, lake = catalog
    table = partitioned(engine, lake)
    lake.spark.run(f"INSERT INTO {table} VALUES (4, 'a'), (5, 'c')")
    table.append([{"id": 6, "p": "b"}])
    engine.ok(f"INSERT OVERWRITE TABLE {table} VALUES (7, 'a')")
    lake.spark.run(f"DELETE FROM {table} WHERE id = 2")
    engine.ok(f"INSERT INTO {table} VALUES (8, 'd')")
    assert contents(table) == [3, 5, 6, 7, 8]
    assert engine.lines(f"SELECT id FROM {table}") == ["3", "5", "6", "7", "8"]

    history = f"SELECT snapshot_id, operation, summary['total-records'] FROM {table}.snapshots"
    theirs = sorted("\t".join(map(str, row)) for row in lake.spark.query(history))
    assert engine.lines(history) == theirs


def test_drop(catalog):
    engine, lake = catalog
    table = partitioned(engine, lake)
    engine.ok(f"DROP TABLE {table}; DROP TABLE IF EXISTS {table}")
    assert not table.exists()
    engine.ok(f"CREATE TABLE {table} (id INT) USING iceberg")
    assert contents(table) == []


def test_namespaces(catalog):
    engine, lake = catalog
    name = unique("lab")
    engine.ok(f"CREATE NAMESPACE lake.{name}; CREATE NAMESPACE IF NOT EXISTS lake.{name}")
    assert (name,) in lake.catalog.list_namespaces()
    assert (name,) in lake.spark.query("SHOW NAMESPACES IN lake")
    engine.ok(f"DROP NAMESPACE lake.{name}")
    assert (name,) not in lake.catalog.list_namespaces()


@pytest.mark.parametrize(("dialect", "stored"), [("hive", "timestamp"), ("spark", "timestamptz")])
def test_the_dialect_decides_what_timestamp_is(engine, rest, dialect, stored):
    table = rest.table()
    engine.with_flags("--dialect", dialect).ok(f"CREATE TABLE {table} (t TIMESTAMP) USING iceberg")
    assert str(table.load().schema().find_type("t")) == stored


def test_a_catalog_that_pyiceberg_began(bare_engine, start_spark, tmp_path):
    lake = Lake(start_spark, tmp_path)
    lake.catalog.create_namespace(lake.namespace)
    table = lake.table()
    table.create(id=[1])
    bare_engine.with_flags("--warehouse", tmp_path).ok(f"INSERT INTO {table} VALUES (2)")
    assert table.ids() == [1, 2]
