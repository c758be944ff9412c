"""Our binary."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..folders import REPOSITORY, emptied, written
from ..process import Command, Failure, output_of


def build() -> Path:
    if subprocess.run(["cargo", "build", "--release", "--bin", "engine"], cwd=REPOSITORY).returncode:
        raise Failure("the engine did not build")
    metadata = json.loads(output_of(["cargo", "metadata", "--format-version=1", "--no-deps"], REPOSITORY))
    return Path(metadata["target_directory"], "release", "engine")


@dataclass(frozen=True)
class Engine:
    binary: Path
    settings: Sequence[str]

    def command(self, *arguments: str | Path) -> Command:
        settings = [word for setting in self.settings for word in ("--conf", setting)]
        return [self.binary, *settings, *arguments]

    def script(self, folder: Path, file: Path, *flags: str) -> Command:
        """Runs the file on the warehouse in the folder."""
        return self.command("--warehouse", folder / "warehouse", "-S", *flags, "-f", file)

    def set_up(self, folder: Path, sql: str, *flags: str) -> None:
        """Starts a new warehouse in the folder, and runs the SQL on it."""
        emptied(folder / "warehouse")
        output_of(self.script(folder, written(folder / "setup.sql", sql), *flags))
