"""Iceberg tables of the sample rows: one for each partition transform, on all types it takes."""

from dataclasses import dataclass

from .samples import ICEBERG_COLUMNS, Column, definitions, values

# Three commits, so that a filter has files and manifests to skip.
BATCHES = [(1, 2, 3), (4, 5, 6), (7, 8, 9)]


def of_type(*prefixes: str) -> list[Column]:
    return [column for column in ICEBERG_COLUMNS[1:] if column.type.startswith(prefixes)]


@dataclass(frozen=True)
class Layout:
    transform: str
    sources: list[Column]

    def create(self, table: object) -> str:
        fields = ", ".join(self.transform.format(column.name) for column in self.sources)
        partitioning = f" PARTITIONED BY ({fields})" if self.transform else ""
        return f"CREATE TABLE {table} ({definitions(ICEBERG_COLUMNS)}) USING iceberg{partitioning}"

    def script(self, table: object) -> list[str]:
        inserts = (f"INSERT INTO {table} {values(ICEBERG_COLUMNS, ids)}" for ids in BATCHES)
        return [self.create(table), *inserts]


TRUNCATABLE = of_type("INT", "BIGINT", "DECIMAL", "STRING", "BINARY")
TEMPORAL = of_type("DATE", "TIMESTAMP")
LAYOUTS = {
    "unpartitioned": Layout("", ICEBERG_COLUMNS[1:]),
    "identity": Layout("{}", TRUNCATABLE + TEMPORAL + of_type("BOOLEAN", "FLOAT", "DOUBLE")),
    "bucket": Layout("bucket(7, {})", TRUNCATABLE + TEMPORAL),
    # A power of two, so that truncating the smallest INT does not overflow.
    "truncate": Layout("truncate(4, {})", TRUNCATABLE),
    "years": Layout("years({})", TEMPORAL),
    "months": Layout("months({})", TEMPORAL),
    "days": Layout("days({})", TEMPORAL),
    "hours": Layout("hours({})", of_type("TIMESTAMP")),
}
