"""Where things lie, and the cache of what is slow to make."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent / "programs"
REPOSITORY = PROGRAMS.parents[2]
HOME = Path(os.environ.get("BENCH_HOME") or Path.home() / ".cache/engine-bench").resolve()


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def cached(folder: Path, make: Callable[[Path], object], recipe: str = "") -> Path:
    """Has `make` fill the folder, unless it has already finished that with the same recipe."""
    # The stamp lies outside, since every file in a table's folder is data.
    stamp = folder.with_name(f"{folder.name}.done")
    if not (folder.exists() and stamp.exists() and stamp.read_text() == recipe):
        note(f"making {folder}")
        stamp.unlink(missing_ok=True)
        make(emptied(folder))
        stamp.write_text(recipe)
    return folder


def written(file: Path, text: str) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def warm(folder: Path) -> None:
    """Reads the folder into the page cache, so that the first side to run does not pay for the disk."""
    for file in folder.rglob("*"):
        if file.is_file():
            with file.open("rb") as stream:
                while stream.read(1 << 22):
                    pass
