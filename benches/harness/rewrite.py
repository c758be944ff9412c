"""Mechanical changes to the text of a query."""

import re

TOKEN = re.compile(r"""--[^\n]*|'(?:''|[^'])*'|"[^"]*"|[()]|\bORDER\s+BY\b""", re.IGNORECASE)
ENDING = re.compile(r"(\bLIMIT\s+\d+)?[\s;]*\Z", re.IGNORECASE)


def with_backticks(query: str) -> str:
    """Quotes identifiers as Hive and Spark do."""
    return TOKEN.sub(lambda token: f"`{token[0][1:-1]}`" if token[0][0] == '"' else token[0], query)


def is_ordered(query: str) -> bool:
    depth = 0
    for token in TOKEN.findall(query):
        depth += {"(": 1, ")": -1}.get(token, 0)
        if depth == 0 and token.upper().startswith("ORDER"):
            return True
    return False


def with_ties_broken(query: str, columns: int, *, descending: bool) -> str:
    """The query without its limit, and with every column as a further sort key."""
    direction = "DESC NULLS LAST" if descending else "ASC NULLS FIRST"
    keys = ", ".join(f"{column} {direction}" for column in range(1, columns + 1))
    return f"{ENDING.sub('', query)}\n{',' if is_ordered(query) else 'ORDER BY'} {keys};"
