"""Spark with Iceberg, from the lab's installation."""

import os
import shlex
from functools import cache
from pathlib import Path

from ..folders import REPOSITORY, note
from ..process import Command, output_of

NAME = "Spark 3.5"

LAB = REPOSITORY / "tests/lab"
LAB_HOME = Path(os.environ.get("LAB_HOME") or Path.home() / ".cache/engine-lab").resolve()

LONG_RUN = "-XX:+UseParallelGC"
SHORT_RUN = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"


@cache
def iceberg_jar() -> str:
    classpath = LAB_HOME / "spark.classpath"
    if not (classpath.exists() and (LAB_HOME / "python/bin/spark-submit").exists()):
        note("installing the lab, for Spark")
        output_of([LAB / "lab", "install"])
    return next(jar for jar in classpath.read_text().strip().split(":") if "iceberg-spark-runtime" in jar)


def command(folder: Path, java_options: str, *arguments: str | Path) -> Command:
    """Runs SQL files, with an Iceberg catalog `lake` in the folder's warehouse. It needs no server."""
    cores = os.process_cpu_count() or 1
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": folder / "spill",
        "spark.sql.catalogImplementation": "in-memory",
        "spark.sql.warehouse.dir": folder / "session",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": cores if java_options == SHORT_RUN else 4 * cores,
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "hadoop",
        "spark.sql.catalog.lake.warehouse": folder / "warehouse",
    }
    submit = [
        *("--master", f"local[{cores}]", "--driver-memory", "12g"),
        *("--driver-class-path", iceberg_jar(), "--driver-java-options", java_options),
        *(word for key, value in settings.items() for word in ("--conf", f"{key}={value}")),
        "pyspark-shell",
    ]
    python = LAB_HOME / "python/bin/python"
    environment = [
        f"JAVA_HOME={LAB_HOME / 'jdk'}",
        "SPARK_LOCAL_IP=127.0.0.1",
        f"PYSPARK_PYTHON={python}",
        f"PYSPARK_SUBMIT_ARGS={shlex.join(submit)}",
    ]
    return ["env", *environment, python, LAB / "spark/run_sql.py", *arguments]
