"""Times the engine beside its peers, checks that their answers agree, and prints Markdown tables."""

import argparse
import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from .folders import HOME, note
from .jobs import answers, copy, functions, startup
from .options import Options
from .process import Failure
from .report import Report
from .sides.engine import Engine, build
from .tables import FORMATS


class Job(Protocol):
    SCALE: float

    def prepare(self, options: Options, scale: float) -> object: ...
    def run(self, options: Options, scale: float) -> Report: ...


JOBS: dict[str, Job] = {"copy": copy, "startup": startup, "functions": functions, "answers": answers}
PEERS = ("duckdb", "spark")


def names(known: Sequence[str] = ()) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        given = list(dict.fromkeys(text.split(",")))
        if known and not set(given) <= set(known):
            raise argparse.ArgumentTypeError(f"choose from {', '.join(known)}")
        return given

    return parse


def positive[Number: (int, float)](kind: type[Number]) -> Callable[[str], Number]:
    def number(text: str) -> Number:
        if not 0 < kind(text) < math.inf:
            raise argparse.ArgumentTypeError("must be above zero")
        return kind(text)

    return number


def executable(text: str) -> Path:
    if not (Path(text).is_file() and os.access(text, os.X_OK)):
        raise argparse.ArgumentTypeError(f"{text} is not an executable file")
    return Path(text).absolute()


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="benches/run",
        description=__doc__,
        epilog=f"Lists are separated by commas. Tools, data and each side's SQL lie in $BENCH_HOME ({HOME}).",
    )
    add = parser.add_argument
    scales = (
        f"copy {copy.SCALE:g}, answers {answers.SCALE:g}, functions {functions.SCALE:g} (10 million rows)"
    )
    add("jobs", nargs="*", choices=JOBS, metavar="JOB", help=f"of {', '.join(JOBS)}; all if none is named")
    add("--scale", type=positive(float), metavar="N", help=f"by default {scales}")
    add("--peers", type=names([*PEERS, "none"]), default=PEERS, help="of duckdb, spark; or none")
    add(
        "--formats", type=names(FORMATS), default=FORMATS, help=f"the copy's sources, of {', '.join(FORMATS)}"
    )
    add(
        "--only",
        type=names(),
        default=(),
        help="cases of one job: copy,job; select,example; trim,if; h1,ds14",
    )
    add("--runs", type=positive(int), default=3, metavar="N", help="runs to take the median of; by default 3")
    add("--timeout", type=positive(float), metavar="SECONDS", help="for each process")
    add("--conf", action="append", default=[], metavar="KEY=VALUE", help="a setting for the engine")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--engine", type=executable, metavar="PATH", help="the binary; by default cargo builds it")
    add("--no-engine", action="store_true", help="run the peers alone")
    add("--prepare", action="store_true", help="make the data, and run nothing")
    parsed = parser.parse_args()
    if parsed.only and len(parsed.jobs) != 1:
        parser.error("--only needs exactly one JOB")
    return parsed


def main() -> int:
    """Gives 1 if a side failed or an answer was wrong."""
    given = arguments()
    failed = False
    try:
        engine = None if given.no_engine or given.prepare else Engine(given.engine or build(), given.conf)
        options = Options(engine, given.peers, given.formats, given.only, given.runs, given.timeout)
        for name in given.jobs or JOBS:
            job = JOBS[name]
            if given.prepare:
                job.prepare(options, given.scale or job.SCALE)
            else:
                report = job.run(options, given.scale or job.SCALE)
                print(report, flush=True)
                failed |= report.failed
    except (Failure, OSError) as failure:
        note(f"benches/run: {failure}")
        return 1
    except KeyboardInterrupt:
        return 130
    return int(failed)
