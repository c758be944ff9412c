"""Nine rows of awkward values, in every type, and their SQL."""

import json
import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

IDS = range(1, 10)
NAN, INF = math.nan, math.inf


class Struct(dict[str, Any]):
    """Tells a struct from a map."""


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    values: Sequence[Any]
    """One for each id; those left out are NULL."""

    def value(self, row: int) -> Any:
        return self.values[row - 1] if row <= len(self.values) else None

    def literal(self, value: Any) -> str:
        if isinstance(value, Decimal | float | datetime):
            return f"CAST({quoted(value)} AS {self.type})"
        plain = value is not None and self.type in {"BOOLEAN", "INT", "STRING", "BINARY", "DATE"}
        return literal(value) if plain else f"CAST({literal(value)} AS {self.type})"


def quoted(value: Decimal | float | datetime) -> str:
    if isinstance(value, datetime):
        return f"'{value.replace(tzinfo=None)}'"
    return f"'{value:f}'" if isinstance(value, Decimal) else f"'{json.dumps(value)}'"


def literal(value: Any) -> str:
    match value:
        case None:
            return "NULL"
        case str():
            return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
        case bytes():
            return f"X'{value.hex()}'"
        case date():
            return f"DATE '{value}'"
        case list():
            return f"array({', '.join(map(literal, value))})"
        case dict():
            parts = ", ".join(literal(part) for pair in value.items() for part in pair)
            return f"{'named_struct' if isinstance(value, Struct) else 'map'}({parts})"
        case _:
            return str(value)


def definitions(columns: Sequence[Column]) -> str:
    return ", ".join(f"{column.name} {column.type}" for column in columns)


def values(columns: Sequence[Column], ids: Sequence[int] = IDS) -> str:
    rows = (", ".join(column.literal(column.value(row)) for column in columns) for row in ids)
    return "VALUES " + ",\n".join(f"({row})" for row in rows)


def records(columns: Sequence[Column], ids: Sequence[int] = IDS) -> list[Mapping[str, Any]]:
    return [{column.name: column.value(row) for column in columns} for row in ids]


def single(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


def decimals(precision: int, scale: int) -> Column:
    largest = "9" * (precision - scale) + "." + "9" * scale
    # A multiple of four, so that truncating it stays within the precision.
    smallest = f"-{largest[:-1]}6"
    texts = ["1.5", "-0.01", largest, "0", smallest, "10.25", "-1.28", "1.28"]
    numbers = [Decimal(f"{Decimal(text):.{scale}f}") for text in texts]
    return Column(f"c_dec{precision}", f"DECIMAL({precision},{scale})", numbers)


# Longer than the 64 bytes of Parquet's statistics, with a character across that limit.
LONG = "m" * 63 + "é" + "m" * 8
TIMES = [
    datetime.fromisoformat(text)
    for text in (
        "2026-10-01 12:34:56.123456",
        "1969-12-31 23:59:58.999999",
        "1970-01-01 00:00:00",
        "1969-12-30 23:59:59.5",
        "1969-12-01 00:00:00",
        "9999-12-31 23:59:59.999999",
        "1901-02-03 04:05:06",
        "2026-10-01 13:00:00",
    )
]
DATES = [time.date() for time in TIMES]

ID = Column("id", "INT", IDS)
# The second distinct value of each column is the one that the short set of filters looks for.
# It avoids two faults of the peers on identity partitions: Spark's `= false` also keeps NULL, and
# PyIceberg rounds a double to single precision.
SCALARS = [
    Column("c_boolean", "BOOLEAN", [False, False, False, True, None, False, True, True]),
    Column("c_int", "INT", [1, -1, None, 2**31 - 1, 0, -(2**31), 10, -10]),
    Column("c_bigint", "BIGINT", [2**53 + 1, 2**53, -1, 2**63 - 1, 0, 11 - 2**63, None, 7]),
    Column("c_float", "FLOAT", [single(1.1), NAN, -2.5, NAN, None, NAN, single(3e38), 0.0]),
    Column("c_double", "DOUBLE", [NAN, 0.5, 1e300, -1e-7, 12345678.9, None, -INF, NAN, 0.1]),
    # Parquet holds these as INT32, INT64 and fixed bytes.
    decimals(9, 2),
    decimals(18, 4),
    decimals(38, 10),
    Column("c_string", "STRING", [LONG + "a", LONG + "z", "a", "", "it's/a=b %", "日本語😀", LONG]),
    Column("c_binary", "BINARY", [b"ab", b"z" * 69 + b"\xff", b"\x00\x01", None, b"\xfe\xff"]),
    Column("c_date", "DATE", DATES),
]
NESTED = [
    Column("c_array", "ARRAY<INT>", [[1, 2], [], None, [None, -3]]),
    Column("c_map", "MAP<STRING,INT>", [{"a": 1, "b": None}, None, {}, {"é": -1}]),
    Column(
        "c_struct",
        "STRUCT<n:INT,s:STRING>",
        [Struct(n=1, s='say "x"'), Struct(n=None, s="y"), None, Struct(n=-5, s=None)],
    ),
    Column(
        "c_deep",
        "ARRAY<STRUCT<d:DATE,m:MAP<STRING,DECIMAL(9,2)>>>",
        # No NULL here: PyIceberg turns a NULL array of structs into an empty one.
        [[Struct(d=day, m={"k": Decimal("1.25")}) for day in DATES[:2]], *[[]] * 8],
    ),
]

# In the spark dialect, which has both kinds of timestamp.
ICEBERG_COLUMNS = [
    ID,
    *SCALARS,
    Column("c_local", "TIMESTAMP_NTZ", TIMES),
    Column("c_instant", "TIMESTAMP", [time.replace(tzinfo=UTC) for time in TIMES]),
    *NESTED,
]
HIVE_COLUMNS = [
    ID,
    Column("c_tinyint", "TINYINT", [1, -128, 127, None, 0]),
    Column("c_smallint", "SMALLINT", [-32768, 32767, None, 300]),
    *SCALARS,
    Column("c_varchar", "VARCHAR(8)", ["abc", "12345678", None, "é"]),
    Column("c_char", "CHAR(5)", ["ab", "abcde", "é", None, "z"]),
    Column("c_timestamp", "TIMESTAMP", TIMES),
    *NESTED,
]
