"""Compares rows that were printed as lines of tab-separated values."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

type Row = tuple[str, ...]

NUMBER = re.compile(r"-?\d+(?:\.(?P<fraction>\d+))?(?P<exponent>[eE][-+]?\d+)?")

# Hive and Spark round the quotient or average of decimals to six places, where DuckDB gives a double.
ROUNDED_PLACES = 6


def rows_of(output: str) -> list[Row]:
    return [tuple(line.split("\t")) for line in output.split("\n")[:-1]]


def same_value(ours: str, theirs: str) -> bool:
    if ours == theirs:
        return True
    our_number = NUMBER.fullmatch(ours)
    if not (our_number and NUMBER.fullmatch(theirs)):
        return False
    if ours.lstrip("-").isdigit() and theirs.lstrip("-").isdigit():
        return False
    places = 0 if our_number["exponent"] else len(our_number["fraction"] or "")
    rounding = 10.0**-ROUNDED_PLACES if places >= ROUNDED_PLACES else 0
    return math.isclose(float(ours), float(theirs), rel_tol=1e-12, abs_tol=max(rounding, 1e-9))


def same_row(ours: Row, theirs: Row) -> bool:
    return len(ours) == len(theirs) and all(map(same_value, ours, theirs, strict=True))


def difference(ours: Sequence[Row], theirs: Sequence[Row]) -> str | None:
    """The first difference, taking the rows in their order."""
    if len(ours) != len(theirs):
        return f"{len(ours)} rows, expected {len(theirs)}"
    for number, (our_row, their_row) in enumerate(zip(ours, theirs, strict=True), 1):
        if len(our_row) != len(their_row):
            return f"row {number} has {len(our_row)} columns, expected {len(their_row)}"
        for column, (our_value, their_value) in enumerate(zip(our_row, their_row, strict=True), 1):
            if not same_value(our_value, their_value):
                return f"row {number}, column {column} is {our_value}, expected {their_value}"
    return None


def tie_groups(ascending: Sequence[Row], descending: Sequence[Row]) -> Iterator[Sequence[Row]]:
    """The runs of rows that tie, from one result whose ties were broken in opposite ways.

    A run ends where both orders have yielded the same rows.
    """
    balance: Counter[Row] = Counter()
    start = 0
    for end, (up, down) in enumerate(zip(ascending, descending, strict=True), 1):
        for row, change in ((up, 1), (down, -1)):
            balance[row] += change
            if not balance[row]:
                del balance[row]
        if not balance:
            yield ascending[start:end]
            start = end


def starts_some_order(ours: Sequence[Row], groups: Iterator[Sequence[Row]]) -> bool:
    """Whether some order within each group makes the groups start with our rows."""
    unused: list[Row] = []
    for row in ours:
        unused = unused or list(next(groups, ()))
        match = next((other for other in unused if same_row(row, other)), None)
        if match is None:
            return False
        unused.remove(match)
    return True
