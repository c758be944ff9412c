"""Real Spark, as a writer and a reader."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any, Self

from pyspark.sql import SparkSession

from .filters import Filter
from .rows import Row, normalize


@dataclass(frozen=True)
class Spark:
    session: Any

    @classmethod
    def start(cls) -> Self:
        settings = {
            # Other programs change the tables between two statements.
            "spark.sql.catalog.lake.cache-enabled": "false",
            # Compiling a query costs more than running it on nine rows.
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.codegen.factoryMode": "NO_CODEGEN",
            "spark.sql.adaptive.enabled": "false",
            "spark.sql.constraintPropagation.enabled": "false",
            "spark.hadoop.hive.exec.dynamic.partition.mode": "nonstrict",
        }
        session = SparkSession.builder.config(map=settings).getOrCreate()
        session.sparkContext.setLogLevel("ERROR")
        return cls(session)

    def fork(self, settings: Mapping[str, str]) -> Self:
        """Returns a session in the same JVM, with catalogs of its own."""
        session = self.session.newSession()
        for key, value in settings.items():
            session.conf.set(key, value)
        return type(self)(session)

    def run(self, *statements: str) -> None:
        for statement in statements:
            self.session.sql(statement)

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self.session.sql(sql).collect()]

    def rows(self, table: str, columns: str = "*") -> list[Row]:
        found = self.session.sql(f"SELECT {columns} FROM {table}").collect()
        return normalize(row.asDict(recursive=True) for row in found)

    def matches(self, table: str, filters: Sequence[Filter]) -> dict[str, list[int]]:
        # Each branch prunes by its own filter. A union saves jobs, but a long one plans slowly.
        queries = (each.query(n, table) for n, each in enumerate(filters))
        unions = (" UNION ALL ".join(batch) for batch in batched(queries, 5, strict=False))
        found = [row for union in unions for row in self.query(union)]
        return {
            each.sql: sorted(row for label, row in found if label == n)
            for n, each in enumerate(filters)
        }
