"""Runs the binary under test."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from .filters import Filter
from .rows import Row, parse_lines
from .samples import Column

EXAMPLES = Path(__file__).parents[3] / "examples"
# Every secret of the lab matches this, so that each run can be checked for leaks.
SECRET = re.compile(r"lab-secret|hush-\w+")


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Engine:
    binary: Path
    folder: Path
    flags: tuple[str, ...] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    environment: Mapping[str, str | None] = field(default_factory=dict)

    def with_flags(self, *flags: object) -> Self:
        return replace(self, flags=(*self.flags, *map(str, flags)))

    def with_settings(self, settings: Mapping[str, str]) -> Self:
        return replace(self, settings={**self.settings, **settings})

    def with_environment(self, **variables: str | None) -> Self:
        return replace(self, environment={**self.environment, **variables})

    def spawn(self, arguments: Sequence[str]) -> Result:
        # The developer's own settings and site files must not reach the binary.
        inherited = {k: v for k, v in os.environ.items() if k.startswith(("AWS_", "RUST_", "PATH"))}
        variables = {**inherited, "HOME": str(self.folder), **self.environment}
        done = subprocess.run(
            [self.binary, *arguments],
            cwd=self.folder,
            env={k: v for k, v in variables.items() if v} | {"AWS_EC2_METADATA_DISABLED": "true"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=180,
            check=False,
        )
        stdout, stderr = (text.decode(errors="replace") for text in (done.stdout, done.stderr))
        return Result(done.returncode, stdout, stderr)

    def run(self, script: str | Path) -> Result:
        """Runs a file as a user would, or statements with their rows in Hive's format."""
        if isinstance(script, Path):
            source = ["-f", str(script)]
        else:
            # In a file, because one argument holds only 128 KiB.
            file = self.folder / "script.sql"
            file.write_text(script)
            source = ["--format", "hive", "-f", str(file)]
        settings = [part for k, v in self.settings.items() for part in ("--conf", f"{k}={v}")]
        result = self.spawn([*self.flags, *settings, *source])
        assert not SECRET.search(result.stdout + result.stderr), result.stderr
        return result

    def ok(self, script: str | Path) -> str:
        """Returns the standard output of a script that must succeed."""
        result = self.run(script)
        assert result.status == 0, result.stderr
        return result.stdout

    def fails(self, script: str | Path) -> str:
        """Returns the standard error of a script that must fail, and not by a panic."""
        result = self.run(script)
        assert result.status == 1, result.stdout + result.stderr
        assert "panicked" not in result.stderr, result.stderr
        return result.stderr

    def lines(self, script: str) -> list[str]:
        return sorted(self.ok(script).splitlines())

    def rows(self, table: str, columns: Sequence[Column]) -> list[Row]:
        return parse_lines(self.ok(f"SELECT * FROM {table}").split("\n")[:-1], columns)

    def matches(self, table: str, filters: Sequence[Filter]) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {each.sql: [] for each in filters}
        for line in self.lines(";\n".join(each.query(n, table) for n, each in enumerate(filters))):
            n, row = map(int, line.split("\t"))
            found[filters[n].sql].append(row)
        return {sql: sorted(ids) for sql, ids in found.items()}
