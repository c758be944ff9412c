import os
import socket
import time
from functools import cache
from pathlib import Path

import pytest

from gravitino.access import STORAGE
from gravitino.proxy import Proxy
from harness.engine import EXAMPLES, Engine
from harness.hive_tables import HiveTables
from harness.lake import LAKE, Lake
from harness.spark import Spark

# PySpark shows instants in the zone of this process.
os.environ["TZ"] = "UTC"
time.tzset()


@pytest.fixture(scope="session", autouse=True)
def servers():
    if "PYSPARK_SUBMIT_ARGS" not in os.environ:
        pytest.skip("run these tests with `tests/lab/lab test`")
    for port in (9000, 9001, 9083):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)):
                pytest.skip(f"nothing listens on port {port}: run `tests/lab/lab start`")


@pytest.fixture(scope="session")
def bare_engine(tmp_path_factory):
    """The binary with nothing set up."""
    if not os.environ.get("ENGINE"):
        pytest.skip("ENGINE does not name the binary")
    binary = Path(os.environ["ENGINE"]).resolve()
    assert binary.is_file(), f"ENGINE names {binary}, which does not exist"
    return Engine(binary, tmp_path_factory.mktemp("engine"))


@pytest.fixture(scope="session")
def engine(bare_engine):
    """The binary with the lab's metastore, REST catalog and S3."""
    return bare_engine.with_flags("--properties-file", EXAMPLES / "spark.conf").with_settings(
        {"fs.s3a.endpoint": STORAGE["s3.endpoint"], "fs.s3a.path.style.access": "true"}
    )


@pytest.fixture(scope="session")
def start_spark():
    """Starts Spark for the first test that needs it."""
    start = cache(Spark.start)
    yield start
    if start.cache_info().currsize:
        start().session.stop()


@pytest.fixture(scope="session")
def spark(start_spark):
    return start_spark()


@pytest.fixture(scope="session")
def rest(start_spark):
    lake = Lake(start_spark)
    lake.catalog.create_namespace(lake.namespace)
    return lake


@pytest.fixture(scope="session")
def catalogs(bare_engine, engine, rest, start_spark, tmp_path_factory):
    """Each kind of catalog, with the binary set up for it."""
    embedded = Lake(start_spark, tmp_path_factory.mktemp("embedded") / "warehouse")
    local = bare_engine.with_flags("--warehouse", embedded.warehouse)
    local.ok(f"CREATE NAMESPACE lake.{embedded.namespace}")
    return {"rest": (engine, rest), "embedded": (local, embedded)}


@pytest.fixture(params=["rest", "embedded"])
def catalog(request, catalogs):
    return catalogs[request.param]


@pytest.fixture(scope="session")
def hive_tables(spark, tmp_path_factory):
    return HiveTables(spark, tmp_path_factory.mktemp("hive"))


@pytest.fixture
def proxy():
    with Proxy() as running:
        yield running


@pytest.fixture
def proxied(engine, proxy):
    return engine.with_settings({f"{LAKE}.uri": proxy.uri})


@pytest.fixture
def table(rest):
    """A table in the REST catalog with the ids 1 and 2."""
    made = rest.table()
    made.create(id=[1, 2])
    return made
