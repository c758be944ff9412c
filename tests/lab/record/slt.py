"""The part of the sqllogictest format that the cases in tests/sql use."""

from dataclasses import dataclass, field
from enum import StrEnum
from itertools import takewhile


class Kind(StrEnum):
    STATEMENT = "statement ok"
    STATEMENT_ERROR = "statement error"
    QUERY = "query T"
    QUERY_ROWSORT = "query T rowsort"
    QUERY_ERROR = "query error"

    @property
    def fails(self) -> bool:
        return self in (Kind.STATEMENT_ERROR, Kind.QUERY_ERROR)

    @property
    def has_rows(self) -> bool:
        return self in (Kind.QUERY, Kind.QUERY_ROWSORT)


@dataclass
class Case:
    kind: Kind
    sql: str
    rows: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)

    def answer(self, printed: list[str]) -> None:
        """Takes the lines that a real system printed as the expected rows."""
        rows = ["\t".join(value or "(empty)" for value in line.split("\t")) for line in printed]
        self.rows = sorted(rows, key=str.encode) if self.kind is Kind.QUERY_ROWSORT else rows

    def __str__(self) -> str:
        rows = ["----", *self.rows] if self.kind.has_rows else []
        return "\n".join([*self.comments, self.kind, self.sql, *rows])


type Block = Case | str
"""A case, or comment lines that stand alone."""


def parse(text: str) -> list[Block]:
    """Splits a file at its empty lines. A query may still lack `----` and its rows."""
    return [_block(part.strip("\n")) for part in text.split("\n\n") if part.strip()]


def render(blocks: list[Block]) -> str:
    return "\n\n".join(map(str, blocks)) + "\n"


def _block(text: str) -> Block:
    lines = text.split("\n")
    comments = list(takewhile(lambda line: line.startswith("#"), lines))
    if comments == lines:
        return text
    header, *body = lines[len(comments) :]
    sql = list(takewhile(lambda line: line != "----", body))
    return Case(Kind(header), "\n".join(sql), body[len(sql) + 1 :], comments)
