"""Work so small that starting the process is most of it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..contest import Entry, take_turns
from ..folders import HOME, REPOSITORY, emptied, written
from ..options import Options
from ..process import Command, Failure, Measure, in_sequence, measure
from ..report import US, Report, duration, memory, speedup, times
from ..sides import duckdb, spark
from ..sides.engine import Engine
from ..tables import Table

SCALE = 1.0

SHORT_RUNS = 35
"""How many times as often `select 1` runs as the other cases."""

EXAMPLES = REPOSITORY / "examples"
WORK = HOME / "work/startup"
ORDERS = Table(
    "orders",
    {"id": "BIGINT", "event_date": "DATE", "amount": "DECIMAL(10, 2)", "customer": "STRING"},
    EXAMPLES / "orders",
    "text",
    ",",
)
VARIABLES = [
    word
    for variable in ("hive_database=sales", "hive_table=orders", "namespace=moved")
    for word in ("--hivevar", variable)
]


def select_one(options: Options) -> dict[str, Entry]:
    def once(command: Command) -> Measure:
        result = measure(command, options.limit(60))
        if "1" not in result.output.replace("|", " ").split():
            raise Failure(f"printed {result.output!r}")
        return result

    commands: dict[str, Command] = {}
    if options.engine:
        commands[US] = options.engine.command("-e", "select 1")
    if "duckdb" in options.peers:
        commands[duckdb.NAME] = duckdb.command("-c", "select 1")
    return {side: Entry(partial(once, line), options.runs * SHORT_RUNS) for side, line in commands.items()}


def example(options: Options) -> dict[str, Entry]:
    def steps(command: Callable[[Path], Command]) -> Measure:
        results = []
        for step in ("inspect", "copy", "check"):
            results.append(measure(command(EXAMPLES / f"{step}.sql"), options.limit(600)))
            if results[-1].output != (EXAMPLES / f"{step}.out").read_text():
                raise Failure(f"{step}.sql did not print {step}.out, but\n{results[-1].output}")
        return in_sequence(results)

    def on_engine(engine: Engine) -> Measure:
        folder = WORK / "engine"
        engine.set_up(folder, ORDERS.for_engine("sales"))
        return steps(lambda file: engine.script(folder, file, *VARIABLES))

    def on_spark() -> Measure:
        folder = emptied(WORK / "spark")
        source = written(folder / "setup.sql", ORDERS.for_spark("sales"))
        return steps(lambda file: spark.command(folder, spark.SHORT_RUN, *VARIABLES, source, file))

    entries = {}
    if options.engine:
        entries[US] = Entry(partial(on_engine, options.engine), options.runs)
    if "spark" in options.peers:
        entries[spark.NAME] = Entry(on_spark, options.runs)
    return entries


CASES = {"select": ("`select 1`", select_one), "example": ("The four-row job", example)}


def prepare(options: Options, scale: float) -> None:
    """The data is in `examples/`."""


def run(options: Options, scale: float) -> Report:
    report = Report("Starting up", ["Work", "Side", "Time", "Our speedup", "Peak memory", "Result"])
    for case in options.chosen(CASES):
        title, entries = CASES[case]
        outcomes = take_turns(title, entries(options))
        for side, outcome in outcomes.items():
            report.add(
                [title, side, duration(outcome), times(speedup(outcomes, side)), memory(outcome)],
                outcome if isinstance(outcome, Failure) else None,
            )
    report.remarks.append(
        f"Runs: {options.runs * SHORT_RUNS} of `select 1`, {options.runs} of the job's three processes."
    )
    return report
