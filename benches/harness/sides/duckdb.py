"""DuckDB's native shell."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from ..packages import DUCKDB_VERSION, installed
from ..process import Command, output_of

NAME = f"DuckDB {DUCKDB_VERSION}"

# Lets it stream and write in parallel wherever a query asks for no order.
TUNING = "SET preserve_insertion_order = false;\n"


@cache
def shell(tool: str = "duckdb") -> Command:
    """The binary itself: the package's `bin/duckdb` is a Python launcher."""
    return [installed(tool, "lib/*/site-packages/duckdb_cli/duckdb"), "-no-init", "-bail"]


def command(*arguments: str | Path) -> Command:
    """Prints rows as `engine --format hive` does."""
    return [*shell(), "-list", "-noheader", "-separator", "\t", "-nullvalue", "NULL", *arguments]


def records(sql: str, tool: str = "duckdb") -> list[dict[str, Any]]:
    """The rows of the last statement."""
    output = output_of([*shell(tool), "-json", "-c", sql])
    start = ("\n" + output).rfind("\n[")
    return list(json.loads(output[start:])) if start >= 0 else []
