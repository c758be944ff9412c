"""A failure names its cause and the setting to look at. Each run is checked for secrets too."""

import socket

import pytest

from gravitino.access import OAuth
from gravitino.faults import Fault
from harness.hive_tables import Shape
from harness.lake import LAKE

ON_S3 = Shape("spark", "parquet", "s3", partitioned=False)


@pytest.fixture
def dead_address():
    """A port that this test holds, and where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def source(hive_tables):
    hive_tables.rows(ON_S3)
    return f"hive.{hive_tables.name(ON_S3)}"


def assert_names(message, *parts):
    assert [part for part in parts if str(part) not in message] == [], message


def test_the_catalog_is_down(engine, table, dead_address):
    engine = engine.with_settings({f"{LAKE}.uri": f"http://{dead_address}/iceberg"})
    assert_names(engine.fails(f"SELECT * FROM {table}"), dead_address, f"{LAKE}.uri")


def test_a_password_in_the_address_stays_secret(engine, table, dead_address):
    engine = engine.with_settings({f"{LAKE}.uri": f"http://me:hush-word@{dead_address}/iceberg"})
    assert_names(engine.fails(f"SELECT * FROM {table}"), f"{LAKE}.uri")


def test_the_metastore_is_down(engine, dead_address):
    engine = engine.with_settings({"spark.hadoop.hive.metastore.uris": f"thrift://{dead_address}"})
    assert_names(engine.fails("SELECT * FROM hive.a.b"), dead_address, "hive.metastore.uris")


def test_a_statement_needs_only_the_catalogs_that_it_names(engine, table, dead_address):
    engine = engine.with_settings({"spark.hadoop.hive.metastore.uris": f"thrift://{dead_address}"})
    assert engine.lines(f"SELECT * FROM {table}") == ["1", "2"]


def test_the_catalogs_s3_is_down(engine, table, dead_address):
    engine = engine.with_settings({f"{LAKE}.s3.endpoint": f"http://{dead_address}"})
    assert_names(engine.fails(f"SELECT * FROM {table}"), dead_address, f"{LAKE}.s3.endpoint")


def test_the_sources_s3_is_down(engine, source, dead_address):
    engine = engine.with_settings({"fs.s3a.endpoint": f"http://{dead_address}"})
    assert_names(engine.fails(f"SELECT * FROM {source}"), dead_address, "fs.s3a.endpoint")


@pytest.mark.parametrize(
    ("demanded", "token", "status"),
    [(True, None, 401), (True, "hush-wrong", 401), (True, "hush-old", 419), (False, "hush-x", 401)],
    ids=["missing", "wrong", "expired", "unwanted"],
)
def test_a_bad_token(proxied, proxy, table, demanded, token, status):
    proxy.oauth = OAuth(valid="hush-right", expired="hush-old") if demanded else None
    engine = proxied.with_settings({f"{LAKE}.token": token} if token else {})
    assert_names(engine.fails(f"SELECT * FROM {table}"), status, f"{LAKE}.token")


@pytest.mark.parametrize("call", ["/v1/config", "/tables/"])
def test_forbidden(proxied, proxy, table, call):
    proxy.oauth = OAuth("hush-right")
    proxy.inject(Fault(call, 403, times=None))
    engine = proxied.with_settings({f"{LAKE}.token": "hush-right"})
    assert_names(engine.fails(f"SELECT * FROM {table}"), 403, f"{LAKE}.token")


@pytest.mark.parametrize("warehouse", ["nope", "s3://lake/warehouse"])
def test_an_unknown_warehouse(proxied, table, warehouse):
    engine = proxied.with_settings({f"{LAKE}.warehouse": warehouse})
    assert_names(engine.fails(f"SELECT * FROM {table}"), 404, f"{LAKE}.warehouse")


def test_an_address_without_its_path(engine, proxy, table):
    engine = engine.with_settings({f"{LAKE}.uri": proxy.uri.removesuffix("/iceberg")})
    assert_names(engine.fails(f"SELECT * FROM {table}"), 404, f"{LAKE}.uri")


wrong_keys = pytest.mark.parametrize(
    ("key", "secret"),
    [("nobody", "lab-secret"), ("lab-access", "hush-wrong")],
    ids=["id", "secret"],
)


@wrong_keys
@pytest.mark.parametrize("statement", ["SELECT * FROM {}", "INSERT INTO {} VALUES (3)"])
def test_a_wrong_s3_key_for_the_catalog(engine, table, statement, key, secret):
    before = table.state()
    keys = {f"{LAKE}.s3.access-key-id": key, f"{LAKE}.s3.secret-access-key": secret}
    message = engine.with_settings(keys).fails(statement.format(table))
    assert_names(message, 403, f"{LAKE}.s3.access-key-id")
    assert table.state() == before


@wrong_keys
def test_a_wrong_s3_key_for_the_source(engine, source, table, key, secret):
    engine = engine.with_settings({"fs.s3a.access.key": key, "fs.s3a.secret.key": secret})
    assert engine.lines(f"SELECT * FROM {table}") == ["1", "2"], "the catalog has its own keys"
    assert_names(engine.fails(f"SELECT * FROM {source}"), 403, "fs.s3a.access.key")


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("lake.{namespace}.absent", f"{LAKE}.uri"),
        ("lake.absent.absent", f"{LAKE}.uri"),
        ("hive.default.absent", "hive.metastore.uris"),
        ("hive.absent.absent", "hive.metastore.uris"),
    ],
)
def test_a_missing_table(proxied, rest, name, setting):
    message = proxied.fails(f"SELECT * FROM {name.format(namespace=rest.namespace)}")
    assert_names(message, "absent", setting)
