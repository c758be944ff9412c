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
    "<=": (operator.le, expressions.LessThanOrEqual),
    ">": (operator.gt, expressions.GreaterThan),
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


def filters_on(columns: Iterable[Column]) -> list[Filter]:
    return [each for column in columns if "<" not in column.type for each in probe(column)]


def probe(column: Column) -> Iterator[Filter]:
    yield Filter(column, "IS NULL")
    yield Filter(column, "IS NOT NULL")
    distinct = dict.fromkeys(value for value in column.values if value is not None)
    yield from (Filter(column, "=", value) for value in distinct)
    ordered = sorted(value for value in distinct if not is_nan(value))
    # Spark orders NaN last and Iceberg's pruning does not, so no filter asks for larger floats.
    operators = ["<"] if column.type in {"FLOAT", "DOUBLE"} else ["<", ">=", "<>"]
    yield from (Filter(column, each, ordered[len(ordered) // 2]) for each in operators)


def expected(filters: Iterable[Filter]) -> dict[str, list[int]]:
    return {
        each.sql: [row for row in IDS if each.keeps(each.column.value(row))] for each in filters
    }
