"""Times the functions that scripts use most, beside DuckDB's counterparts."""

import statistics
from functools import partial

from ..compare import difference, rows_of
from ..contest import Entry, Outcome, take_turns
from ..data.events import ROWS, events
from ..folders import HOME, warm, written
from ..options import Options
from ..process import Command, Failure, Measure, measure
from ..report import US, Report, duration, memory, speedup, times
from ..sides import duckdb
from ..tables import Table
from .function_cases import CASES

SCALE = 1.0

WORK = HOME / "work/functions"


def compete(options: Options, table: Table, name: str) -> dict[str, Outcome]:
    commands: dict[str, Command] = {}
    if options.engine:
        script = written(WORK / f"engine/{name}.sql", CASES[name].hive)
        commands[US] = options.engine.script(WORK / "engine", script, "--database", "db", "--format", "hive")
    if "duckdb" in options.peers:
        sql = duckdb.TUNING + table.for_duckdb() + CASES[name].duckdb
        commands[duckdb.NAME] = duckdb.command("-f", written(WORK / f"duckdb/{name}.sql", sql))
    entries = {
        side: Entry(partial(measure, command, options.limit(600)), options.runs)
        for side, command in commands.items()
    }
    return take_turns(name, entries)


def problem_in(outcomes: dict[str, Outcome]) -> str | None:
    for side, outcome in outcomes.items():
        if isinstance(outcome, Failure):
            return f"error in {side}: {outcome}"
    answers = [rows_of(outcome.output) for outcome in outcomes.values() if isinstance(outcome, Measure)]
    if len(answers) == 2 and (found := difference(*answers)):
        return f"differs: {found}"
    return None


def prepare(options: Options, scale: float) -> Table:
    return events(scale)


def run(options: Options, scale: float) -> Report:
    names = options.chosen(CASES)
    report = Report(
        f"Functions over {round(ROWS * scale):,} rows",
        ["Function", US, duckdb.NAME, "Our speedup", "Our memory", "Its memory", "Result"],
    )
    table = prepare(options, scale)
    warm(table.folder)
    if options.engine:
        options.engine.set_up(WORK / "engine", table.for_engine("db"))
    ratios = {}
    for name in names:
        outcomes = compete(options, table, name)
        problem = problem_in(outcomes)
        if not problem and (ratio := speedup(outcomes, duckdb.NAME)):
            ratios[name] = ratio
        both = outcomes.get(US), outcomes.get(duckdb.NAME)
        cells = [f"`{name}`", *map(duration, both), times(ratios.get(name)), *map(memory, both)]
        report.add(cells, problem, "ok" if len(outcomes) == 2 else "not compared")
    if ratios:
        slower = ", ".join(f"`{name}`" for name, ratio in ratios.items() if ratio < 1) or "none"
        mean = times(statistics.geometric_mean(ratios.values()))
        report.remarks.append(f"Geometric mean of {len(ratios)} speedups: {mean}. Slower: {slower}.")
    report.remarks.append(f"Runs: {options.runs}.")
    return report
