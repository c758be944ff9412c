"""Filters that meet each sample value, with the rows that they must keep."""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pyiceberg import expressions

from .rows import canonical
from .samples import IDS, Column

COMPARISONS = {
    "=": (operator.eq, expressions.EqualTo),
    "<": (operator.lt, expressions.LessThan),
    ">=": (operator.ge, expressions.GreaterThanOrEqual),
    "<>": (operator.ne, expressions.NotEqualTo),
}


@dataclass(frozen=True)
class Filter:
    column: Column
    operator: str
    value: Any = None

    @property
    def sql(self) -> str:
        operand = "" if self.value is None else " " + self.column.literal(self.value)
        return f"{self.column.name} {self.operator}{operand}"

    def query(self, label: int, table: str) -> str:
        return f"SELECT {label} AS label, id FROM {table} WHERE {self.sql}"

    def keeps(self, value: Any) -> bool:
        if self.value is None:
            return (value is None) == (self.operator == "IS NULL")
        if is_nan(self.value) or is_nan(value):
            return is_nan(self.value) and is_nan(value)
        return value is not None and bool(COMPARISONS[self.operator][0](value, self.value))

    def for_pyiceberg(self) -> Any:
        name = self.column.name
        if self.value is None:
            return expressions.IsNull(name) if self.keeps(None) else expressions.NotNull(name)
        if is_nan(self.value):
            return expressions.IsNaN(name)
        return COMPARISONS[self.operator][1](name, self.value)


def is_nan(value: Any) -> bool:
    return isinstance(value, float) and canonical(value) == "NaN"


def filters_on(columns: Iterable[Column], *, thorough: bool = True) -> list[Filter]:
    """Returns about a dozen filters for each primitive column, or else three."""
    primitive = (column for column in columns if "<" not in column.type)
    return [each for column in primitive for each in probe(column, thorough)]


def probe(column: Column, thorough: bool) -> Iterator[Filter]:
    distinct = list(dict.fromkeys(value for value in column.values if value is not None))
    ordered = sorted(value for value in distinct if not is_nan(value))
    middle = ordered[len(ordered) // 2]
    yield Filter(column, "IS NULL")
    yield Filter(column, "<", middle)
    yield from (Filter(column, "=", value) for value in (distinct if thorough else distinct[1:2]))
    if thorough:
        yield Filter(column, "IS NOT NULL")
    # Spark orders NaN last and Iceberg's pruning does not, so no filter asks for larger floats.
    if thorough and column.type not in {"FLOAT", "DOUBLE"}:
        yield from (Filter(column, each, middle) for each in (">=", "<>"))


def expected(filters: Iterable[Filter]) -> dict[str, list[int]]:
    return {
        each.sql: [row for row in IDS if each.keeps(each.column.value(row))] for each in filters
    }
