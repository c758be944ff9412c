#!/usr/bin/env python3.14
"""Writes random cases, with a real system's answers, into tests/sql/SYSTEM/random."""

import argparse
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from random import Random

import grammar
import oracle
import slt

from record import CASES


@dataclass(frozen=True)
class Family:
    name: str
    tables: Callable[[Random], list[str]]
    query: Callable[[Random], str]


EXPRESSIONS = Family("expressions", grammar.edge_table, grammar.select_expression)
QUERIES = Family("queries", grammar.small_tables, grammar.query)


def answer(system: oracle.Oracle, sql: str) -> slt.Case | None:
    case = slt.Case(slt.Kind.QUERY_ROWSORT, sql)
    try:
        case.answer(system.run(sql))
    except oracle.RejectedError as error:
        print(f"rejected: {sql}\n  {str(error).strip()[:200]}", file=sys.stderr)
        return None
    return case


def is_portable(row: str) -> bool:
    """Trailing spaces get lost, and Java before 19 prints some doubles with a needless digit."""
    doubles = re.findall(r"\d\.\d+E-?\d+", row)
    shortest = all(Decimal(text) == Decimal(repr(float(text))) for text in doubles)
    return shortest and not row.endswith(" ")


def generate(
    system: oracle.Oracle, name: oracle.System, family: Family, seed: int, count: int
) -> None:
    random = Random(seed)
    system.reset()
    setup = [slt.Case(slt.Kind.STATEMENT, sql) for sql in family.tables(random)]
    for statement in setup:
        system.run(statement.sql)

    queries = dict.fromkeys(family.query(random) for _ in range(count))
    cases = [case for sql in queries if (case := answer(system, sql))]
    cases = [case for case in cases if all(map(is_portable, case.rows))]
    if name is oracle.System.HIVE and family is EXPRESSIONS:
        # An answer that depends on the optimizer is one of Hive's bugs.
        system.run("SET hive.cbo.enable=false")
        cases = [case for case in cases if answer(system, case.sql) == case]

    title = f"# Random {family.name} from tests/lab/record/generate.py, seed {seed}."
    file = CASES / name / "random" / f"{family.name}_{seed}.slt"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(slt.render([title, *setup, *cases]), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", type=oracle.System, choices=list(oracle.System))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--expressions", type=int, default=450, metavar="COUNT")
    parser.add_argument("--queries", type=int, default=32, metavar="COUNT")
    arguments = parser.parse_args()
    with oracle.start(arguments.system) as system:
        generate(system, arguments.system, EXPRESSIONS, arguments.seed, arguments.expressions)
        generate(system, arguments.system, QUERIES, arguments.seed, arguments.queries)


if __name__ == "__main__":
    main()
