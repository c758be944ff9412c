"""Runs SQL files in one Spark session and shows each result. Stops at the first error."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

COMMENT = r"--[^\n]*|/\*(?!\+).*?\*/"
QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`"""


def statements(script: str) -> Iterator[str]:
    for text in re.findall(f"(?:{COMMENT}|{QUOTED}|[^;])+", script, re.DOTALL):
        if re.sub(COMMENT, "", text, flags=re.DOTALL).strip():
            yield text.strip()


def pair(text: str) -> tuple[str, str]:
    key, value = text.split("=", 1)
    return key, value


parser = argparse.ArgumentParser(prog="lab spark-sql", description=__doc__)
parser.add_argument("--conf", type=pair, action="append", default=[], metavar="KEY=VALUE")
parser.add_argument("--hivevar", type=pair, action="append", default=[], metavar="NAME=VALUE")
parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
args = parser.parse_intermixed_args()

spark = SparkSession.builder.config(map=dict(args.conf)).getOrCreate()
for name, value in args.hivevar:
    spark.conf.set(name, value)
for file in args.files:
    for statement in statements(file.read_text()):
        try:
            result = spark.sql(statement)
            if result.columns:
                result.show(n=1_000_000, truncate=False)
        except (PySparkException, Py4JJavaError) as error:
            sys.exit(f"{file}: {error}")
