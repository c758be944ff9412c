"""One comparable form for rows, whichever program read them."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from .samples import Column, single

type Row = dict[str, Any]


def canonical(value: Any) -> Any:
    match value:
        case float() if math.isnan(value):
            return "NaN"
        case datetime() if value.tzinfo:
            return str(value.astimezone(UTC).replace(tzinfo=None))
        case date():
            return str(value)
        case bytearray():
            return bytes(value)
        case list():
            return [canonical(each) for each in value]
        case dict():
            return {key: canonical(each) for key, each in value.items()}
        case _:
            return value


def normalize(records: Iterable[Mapping[str, Any]]) -> list[Row]:
    return sorted((canonical(dict(record)) for record in records), key=lambda row: row["id"])


def as_printed(rows: Iterable[Row], columns: Sequence[Column]) -> list[Row]:
    """Drops what text cannot tell: bytes that are no UTF-8, and the padding of CHAR."""

    def printed(value: Any, column: Column) -> Any:
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        return value.rstrip(" ") if value and column.type.startswith("CHAR") else value

    return [{each.name: printed(row[each.name], each) for each in columns} for row in rows]


def parse(text: str, sql_type: str) -> Any:
    if text == "NULL":
        return None
    match sql_type.partition("(")[0].partition("<")[0]:
        case "BOOLEAN" | "TINYINT" | "SMALLINT" | "INT" | "BIGINT" | "ARRAY" | "MAP" | "STRUCT":
            return json.loads(text, parse_float=Decimal)
        case "FLOAT":
            return single(float(text))
        case "DOUBLE":
            return float(text)
        case "DECIMAL":
            return Decimal(text)
        case "TIMESTAMP" | "TIMESTAMP_NTZ":
            return datetime.fromisoformat(text.removesuffix(" UTC"))
        case _:
            return text


def parse_lines(lines: Iterable[str], columns: Sequence[Column]) -> list[Row]:
    """Reads rows as `hive -e` prints them."""
    records = (
        {c.name: parse(text, c.type) for c, text in zip(columns, line.split("\t"), strict=True)}
        for line in lines
    )
    return as_printed(normalize(records), columns)
