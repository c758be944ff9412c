"""Compares our answers to the queries of TPC-H and TPC-DS with DuckDB's."""

from functools import partial

from ..compare import Row, difference, rows_of, starts_some_order, tie_groups
from ..contest import Entry, Outcome, take_turns
from ..data.tpc import TPCDS, TPCH, Suite
from ..folders import HOME, written
from ..options import Options
from ..process import Command, Failure, Measure, measure, output_of
from ..report import US, Report, duration, memory, speedup, times
from ..rewrite import with_backticks, with_ties_broken
from ..sides import duckdb
from ..tables import Table

SCALE = 0.3

WORK = HOME / "work/answers"
SUITES = {"h": TPCH, "ds": TPCDS}
HIVE_NULL_ORDER = "SET default_null_order = 'nulls_first_on_asc_last_on_desc';\n"


def differs_only_in_ties(ours: list[Row], theirs: list[Row], query: str, preamble: str) -> bool:
    if len(ours) != len(theirs):
        return False

    def in_order(*, descending: bool) -> list[Row]:
        # On one thread, both runs add floats in the same order.
        sql = f"SET threads = 1;{preamble}{with_ties_broken(query, len(theirs[0]), descending=descending)}"
        return rows_of(output_of(duckdb.command("-c", sql)))

    return starts_some_order(ours, tie_groups(in_order(descending=False), in_order(descending=True)))


def problem_in(ours: Outcome | None, theirs: Outcome, query: str, preamble: str) -> str | None:
    if isinstance(theirs, Failure):
        return f"error in DuckDB: {theirs}"
    if isinstance(ours, Failure):
        return f"error: {ours}"
    if ours is None:
        return None
    our_rows, their_rows = rows_of(ours.output), rows_of(theirs.output)
    found = difference(our_rows, their_rows)
    if found and not differs_only_in_ties(our_rows, their_rows, query, preamble):
        return f"differs: {found}"
    return None


def compete(options: Options, suite: Suite, name: str, query: str, preamble: str) -> dict[str, Outcome]:
    """Runs each side once, and leaves its answer beside its SQL."""

    def once(side: str, command: Command) -> Measure:
        answer = WORK / side / f"{name}.out"
        answer.unlink(missing_ok=True)
        result = measure(command, options.limit(60))
        written(answer, result.output)
        return result

    entries = {}
    if options.engine:
        script = written(WORK / f"engine/{name}.sql", with_backticks(query))
        flags = ("--database", suite.name, "--dialect", "spark", "--format", "hive")
        entries[US] = Entry(
            partial(once, "engine", options.engine.script(WORK / "engine", script, *flags)), 1
        )
    script = written(WORK / f"duckdb/{name}.sql", preamble + query)
    entries[duckdb.NAME] = Entry(partial(once, "duckdb", duckdb.command("-f", script)), 1)
    return take_turns(name, entries)


def prepare(options: Options, scale: float) -> dict[Suite, list[Table]]:
    return {suite: suite.tables(scale) for suite in SUITES.values()}


def run(options: Options, scale: float) -> Report:
    queries = {
        f"{prefix}{number}": (suite, query)
        for prefix, suite in SUITES.items()
        for number, query in suite.queries().items()
    }
    names = options.chosen(queries)
    report = Report(
        f"TPC-H and TPC-DS at scale {scale:g}",
        ["Query", "Rows", US, duckdb.NAME, "Our speedup", "Our memory", "Its memory", "Result"],
    )
    tables = prepare(options, scale)
    if options.engine:
        setup = "".join(table.for_engine(suite.name) for suite in tables for table in tables[suite])
        options.engine.set_up(WORK / "engine", setup)
    agreed, empty = 0, []
    for name in names:
        suite, query = queries[name]
        views = "".join(table.for_duckdb() for table in tables[suite] if table.name in query.lower())
        outcomes = compete(options, suite, name, query, HIVE_NULL_ORDER + views)
        ours, theirs = both = outcomes.get(US), outcomes[duckdb.NAME]
        problem = problem_in(ours, theirs, query, HIVE_NULL_ORDER + views)
        agreed += not problem
        rows = str(len(rows_of(theirs.output))) if isinstance(theirs, Measure) else ""
        if rows == "0":
            empty.append(name)
        ratio = None if problem else speedup(outcomes, duckdb.NAME)
        cells = [name, rows, *map(duration, both), times(ratio), *map(memory, both)]
        report.add(cells, problem, "ok" if ours else "not compared")
    if options.engine:
        report.remarks.append(f"{agreed} of {len(names)} agree.")
    report.remarks.append(f"No rows at this scale: {', '.join(empty) or 'none'}.")
    return report
