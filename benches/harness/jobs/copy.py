"""Copies TPC-H's `lineitem` from a Hive table to a partitioned Iceberg table, and checks the copy."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from .. import audit
from ..contest import Entry, Outcome, take_turns
from ..data import tpc
from ..folders import HOME, emptied, note, warm, written
from ..options import Options
from ..process import Command, Failure, Measure, measure
from ..report import US, Report, duration, memory, speedup, times
from ..sides import duckdb, spark
from ..sides.engine import Engine
from ..tables import Table, literal

SCALE = 3.0

CASES = {"copy": "copy alone", "job": "copy and check"}
SIZE_ALLOWANCE = 1.1

COPY = """\
CREATE NAMESPACE IF NOT EXISTS lake.moved;
CREATE TABLE lake.moved.lineitem {schema}
USING iceberg
PARTITIONED BY (months(l_shipdate));
INSERT INTO lake.moved.lineitem SELECT * FROM spark_catalog.db.lineitem;
"""

DUCKDB_COPY = """\
COPY (SELECT *, year(l_shipdate) * 100 + month(l_shipdate) AS ship_month FROM lineitem)
TO {folder} (FORMAT parquet, COMPRESSION zstd, PARTITION_BY (ship_month));
"""

DIFFERENCES = """\
WITH lost AS (
  SELECT * FROM {source} EXCEPT ALL SELECT * FROM {target}
), invented AS (
  SELECT * FROM {target} EXCEPT ALL SELECT * FROM {source}
)
"""
EQUAL = "(SELECT count(*) FROM lost) = 0 AND (SELECT count(*) FROM invented) = 0"
MESSAGE = "'the copy differs from its source'"

type Start = Callable[[Table, str, Path], Command]
"""Sets a side up for one run of a case, and gives the command that writes to the folder's warehouse."""


def iceberg_script(source: Table, case: str) -> str:
    sql = COPY.format(schema=source.schema)
    if case == "job":
        sql += DIFFERENCES.format(source="spark_catalog.db.lineitem", target="lake.moved.lineitem")
        sql += f"SELECT assert_true({EQUAL}, {MESSAGE}) AS verified;\n"
    return sql


def start_engine(engine: Engine, source: Table, case: str, folder: Path) -> Command:
    engine.set_up(folder, source.for_engine("db"))
    return engine.script(folder, written(folder / f"{case}.sql", iceberg_script(source, case)))


def start_spark(source: Table, case: str, folder: Path) -> Command:
    emptied(folder / "warehouse")
    script = written(folder / f"{case}.sql", source.for_spark("db") + iceberg_script(source, case))
    return spark.command(folder, spark.LONG_RUN, script)


def start_duckdb(source: Table, case: str, folder: Path) -> Command:
    target = emptied(folder / "warehouse")
    sql = f"{duckdb.TUNING}SET temp_directory = {literal(folder / 'spill')};\n{source.for_duckdb()}"
    sql += DUCKDB_COPY.format(folder=literal(target))
    if case == "job":
        files = f"read_parquet({literal(target / '*/*.parquet')}, hive_partitioning = false)"
        sql += DIFFERENCES.format(source=source.name, target=files)
        sql += f"SELECT CASE WHEN {EQUAL} THEN NULL ELSE error({MESSAGE}) END AS verified;\n"
    return duckdb.command("-f", written(folder / f"{case}.sql", sql))


def sides(options: Options, file_format: str) -> dict[str, Start]:
    starts: dict[str, Start] = {}
    if options.engine:
        starts[US] = partial(start_engine, options.engine)
    if "duckdb" in options.peers and file_format != "orc":
        starts[duckdb.NAME] = start_duckdb
    if "spark" in options.peers:
        starts[spark.NAME] = start_spark
    return starts


def folder_of(source: Table, side: str) -> Path:
    return HOME / "work/copy" / source.format / side.split()[0].lower()


def compete(options: Options, source: Table, case: str) -> dict[str, Outcome]:
    def once(side: str, start: Start) -> Measure:
        result = measure(start(source, case, folder_of(source, side)), options.limit(3600))
        if case == "job" and "NULL" not in result.output:
            raise Failure("the check printed no result")
        return result

    warm(source.folder)
    entries = {
        side: Entry(partial(once, side, start), 1 if case == "job" and side != US else options.runs)
        for side, start in sides(options, source.format).items()
    }
    return take_turns(f"{source.format}, {CASES[case]}", entries)


def audited(side: str, outcome: Outcome, source: Table, original: Table) -> Outcome:
    if isinstance(outcome, Measure):
        try:
            audit.require_same_rows(folder_of(source, side) / "warehouse", original)
            if side == US:
                audit.require_statistics(folder_of(source, side) / "warehouse")
        except Failure as failure:
            note(f"{source.format}, {side}: {failure}")
            return failure
    return outcome


def add_rows(report: Report, source: Table, case: str, outcomes: dict[str, Outcome]) -> None:
    sizes = {
        side: audit.size(folder_of(source, side) / "warehouse")
        for side, outcome in outcomes.items()
        if isinstance(outcome, Measure)
    }
    for side, outcome in outcomes.items():
        problem: object = outcome if isinstance(outcome, Failure) else None
        relative = sizes[US] / sizes[side] if side != US and {US, side} <= sizes.keys() else None
        if side == spark.NAME and relative and relative > SIZE_ALLOWANCE:
            problem = f"our files are more than {SIZE_ALLOWANCE - 1:.0%} larger"
        cells = [
            *(source.format, CASES[case], side),
            *(duration(outcome), times(speedup(outcomes, side)), memory(outcome)),
            f"{sizes[side] / 1e6:.1f} MB" if side in sizes else "",
            f"{relative - 1:+.1%}" if relative else "",
        ]
        report.add(cells, problem)


def prepare(options: Options, scale: float) -> list[Table]:
    return [tpc.lineitem(scale, file_format) for file_format in options.formats]


def run(options: Options, scale: float) -> Report:
    cases = options.chosen(CASES)
    report = Report(
        f"Copying lineitem at scale {scale:g}",
        ["Source", "Work", "Side", "Time", "Our speedup", "Peak memory", "Written", "Our size", "Result"],
    )
    original = tpc.lineitem(scale, "parquet")
    for source in prepare(options, scale):
        for case in cases:
            outcomes = compete(options, source, case)
            outcomes = {side: audited(side, outcome, source, original) for side, outcome in outcomes.items()}
            add_rows(report, source, case, outcomes)
    report.remarks.append(
        f"Each time is one process. Runs: {options.runs}, but 1 for a peer's copy and check."
    )
    return report
