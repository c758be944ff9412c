"""The job in examples/, from a source that Spark made."""

import shutil
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

from gravitino.access import OAuth
from harness.engine import EXAMPLES, Engine
from harness.lake import LAKE, unique


@dataclass
class Job:
    engine: Engine
    name: str
    data: Path


@pytest.fixture
def job(bare_engine, spark, tmp_path):
    name, data = unique("job"), shutil.copytree(EXAMPLES / "orders", tmp_path / "orders")
    script = (EXAMPLES / "source.sql").read_text()
    engine = bare_engine.with_flags("--properties-file", EXAMPLES / "spark.conf")
    variables = {"hive_database": name, "hive_table": "orders", "namespace": name, "data": data}
    for key, value in variables.items():
        script = script.replace(f"${{{key}}}", str(value))
        engine = engine.with_flags("--hivevar", f"{key}={value}")
    spark.run(*script.split(";")[:-1])
    return Job(engine, name, data)


def run_steps(engine):
    for step in ("inspect", "copy", "check"):
        assert engine.ok(EXAMPLES / f"{step}.sql") == (EXAMPLES / f"{step}.out").read_text()


def test_direct(job, spark):
    run_steps(job.engine)
    assert spark.rows(f"lake.{job.name}.events") == spark.rows(f"{job.name}.orders")
    assert "exists" in job.engine.fails(EXAMPLES / "copy.sql")


@pytest.mark.parametrize("warehouse", ["", "second"], ids=["default", "named"])
def test_through_gravitino(job, proxy, warehouse):
    named = {f"{LAKE}.warehouse": warehouse} if warehouse else {}
    run_steps(job.engine.with_settings({f"{LAKE}.uri": proxy.uri} | named))
    paths = {request.path for request in proxy.requests} - {"/iceberg/v1/config"}
    assert paths
    assert all(path.startswith(f"/iceberg/v1/{warehouse}") for path in paths)


def test_through_gravitino_with_a_token(job, proxy):
    proxy.oauth = OAuth("hush-token")
    run_steps(job.engine.with_settings({f"{LAKE}.uri": proxy.uri, f"{LAKE}.token": "hush-token"}))


def test_with_s3_keys_as_settings(job):
    keys = {f"{LAKE}.s3.access-key-id": "lab-access", f"{LAKE}.s3.secret-access-key": "lab-secret"}
    engine = job.engine.with_environment(AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None)
    run_steps(engine.with_settings(keys))


ORDERS = (EXAMPLES / "orders" / "part-0.csv").read_text().splitlines()
CHANGES = {
    "added": [*ORDERS, "5,2026-10-03,1.00,Eve"],
    "dropped": ORDERS[1:],
    "duplicated": [*ORDERS, ORDERS[0]],
    "changed": [ORDERS[0].replace("100.00", "100.01"), *ORDERS[1:]],
    "changed to NULL": [ORDERS[0].replace("Alice", r"\N"), *ORDERS[1:]],
}


def record(line):
    number, day, amount, customer = line.split(",")
    return {
        "id": int(number),
        "event_date": date.fromisoformat(day),
        "amount": Decimal(amount),
        "customer": None if customer == r"\N" else customer,
    }


@pytest.mark.parametrize("side", ["source", "copy"])
@pytest.mark.parametrize("change", CHANGES)
def test_one_differing_row_fails_the_check(job, rest, side, change):
    job.engine.ok(EXAMPLES / "copy.sql")
    if side == "source":
        (job.data / "part-0.csv").write_text("".join(f"{line}\n" for line in CHANGES[change]))
    else:
        copy = rest.catalog.load_table(f"{job.name}.events")
        rows = [record(line) for line in CHANGES[change]]
        copy.overwrite(pa.Table.from_pylist(rows, copy.schema().as_arrow()))
    result = job.engine.run(EXAMPLES / "check.sql")
    assert result.status == 1
    assert "the copy differs from its source" in result.stderr
    # The first query ran, so it is the assertion that failed.
    assert "|Dave" in result.stdout
    assert "verified" not in result.stdout
