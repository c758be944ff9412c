"""A write that fails leaves no trace, and one that succeeds is applied once."""

import pytest

from gravitino.faults import COMMIT, Fault
from harness.lake import files_under

# An error quotes its statement, so the assertion's message must be one that the text lacks.
FAILING_QUERY = "SELECT id FROM {} WHERE assert_true(id <= 299998, CAST(id AS STRING)) IS NULL"
BAD_ID = "299999"


@pytest.fixture
def large(catalog):
    """Its bad row comes late, when the writer has begun."""
    table = catalog[1].table()
    table.create(id=range(300_000))
    return table


@pytest.mark.parametrize("verb", ["INSERT INTO", "INSERT OVERWRITE TABLE"])
def test_an_insert_that_fails_midway(catalog, large, verb):
    engine, lake = catalog
    table = lake.table()
    engine.ok(f"""
        CREATE TABLE {table} (id BIGINT) USING iceberg PARTITIONED BY (truncate(100000, id));
        INSERT INTO {table} VALUES (1)""")
    before = table.state()
    assert BAD_ID in engine.fails(f"{verb} {table} {FAILING_QUERY.format(large)}")
    assert table.state() == before
    engine.ok(f"INSERT INTO {table} VALUES (2)")
    assert table.ids() == [1, 2]


def test_a_create_that_fails_midway(catalog, large):
    engine, lake = catalog
    table = lake.table()
    root = str(lake.warehouse or large.load().location().rpartition("/")[0])
    script = f"CREATE TABLE {table} USING iceberg AS {FAILING_QUERY.format(large)}"
    assert BAD_ID in engine.fails(script)
    assert not table.exists()
    assert not [file for file in files_under(root) if table.name in file]


@pytest.mark.parametrize("status", [400, 401, 403, 409])
def test_a_refused_commit(proxied, proxy, table, status):
    before = table.state()
    proxy.inject(Fault(COMMIT, status, times=None))
    assert str(status) in proxied.fails(f"INSERT INTO {table} VALUES (3)")
    assert table.state() == before


def test_a_conflict_is_retried(proxied, proxy, table):
    fault = proxy.inject(Fault(COMMIT, 409, times=2))
    proxied.ok(f"INSERT INTO {table} VALUES (3)")
    assert fault.seen == 3
    assert table.ids() == [1, 2, 3]
    assert len(table.load().snapshots()) == 2


def test_a_retry_keeps_the_other_writers_rows(proxied, proxy, table):
    fault = proxy.inject(Fault(COMMIT, meanwhile=lambda: table.append([{"id": 4}])))
    proxied.ok(f"INSERT INTO {table} VALUES (3)")
    assert fault.seen == 2
    assert table.ids() == [1, 2, 3, 4]


@pytest.mark.parametrize("overtaken", [False, True], ids=["alone", "overtaken"])
@pytest.mark.parametrize("status", [None, 500, 502, 504], ids=lambda status: status or "dropped")
def test_a_commit_whose_reply_is_lost(proxied, proxy, table, status, overtaken):
    other = (lambda: table.append([{"id": 4}])) if overtaken else None
    fault = proxy.inject(Fault(COMMIT, status, drop=not status, after=True, meanwhile=other))
    result = proxied.run(f"INSERT INTO {table} VALUES (3)")
    assert fault.seen == 1
    assert table.ids() == ([1, 2, 3, 4] if overtaken else [1, 2, 3])
    assert result.status == 0, result.stderr


def test_an_outcome_that_cannot_be_learnt(proxied, proxy, table):
    outage = Fault("/tables/", 500, times=None)
    proxy.inject(Fault(COMMIT, 500, after=True, meanwhile=lambda: proxy.inject(outage)))
    message = proxied.fails(f"INSERT INTO {table} VALUES (3)")
    # The commit was applied, so its files must have stayed.
    assert table.ids() == [1, 2, 3]
    assert "unknown" in message.lower()
