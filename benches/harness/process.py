"""Runs commands, timed or not."""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .folders import PROGRAMS

type Command = Sequence[str | Path]


class Failure(Exception):
    """A command failed, or gave a wrong answer. The first line of the message says how."""


@dataclass(frozen=True)
class Measure:
    seconds: float
    peak_bytes: int
    output: str


def output_of(command: Command, cwd: Path | None = None) -> str:
    return _checked(command, command, cwd)


def measure(command: Command, timeout: float) -> Measure:
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report")
        wrapper: Command = [sys.executable, "-IS", PROGRAMS / "measure.py", report, f"{timeout:g}"]
        output = _checked([*wrapper, *command], command, Path(scratch))
        seconds, peak_bytes = report.read_text().split()
    return Measure(float(seconds), int(peak_bytes), output)


def in_sequence(steps: Sequence[Measure]) -> Measure:
    """Several processes as one."""
    return Measure(
        sum(step.seconds for step in steps),
        max(step.peak_bytes for step in steps),
        "".join(step.output for step in steps),
    )


def typical(runs: Sequence[Measure]) -> Measure:
    """The median time and the highest peak."""
    seconds = statistics.median(run.seconds for run in runs)
    return Measure(seconds, max(run.peak_bytes for run in runs), runs[-1].output)


def _checked(command: Command, shown: Command, cwd: Path | None) -> str:
    done = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | {"AWS_EC2_METADATA_DISABLED": "true", "TZ": "UTC"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        reason = done.stderr.strip() or f"exit status {done.returncode}"
        raise Failure(f"{reason}\ncommand: {shlex.join(map(str, shown))}")
    return done.stdout
