#!/usr/bin/env python3.14
"""Runs .slt files on real Hive or real Spark, and writes the answers into them."""

import argparse
import sys
from pathlib import Path

import oracle
import slt

CASES = oracle.HERE.parents[1] / "sql"


def record(system: oracle.Oracle, blocks: list[slt.Block]) -> list[str]:
    """Fills in the rows. Returns a complaint for each case that ends other than its header says."""
    complaints = []
    system.reset()
    for case in blocks:
        if isinstance(case, str):
            continue
        try:
            printed = system.run(case.sql)
        except oracle.RejectedError as error:
            if not case.kind.fails:
                complaints.append(f"{case.sql}\n  failed: {str(error).strip()[:500]}")
            continue
        if case.kind.fails:
            complaints.append(f"{case.sql}\n  did not fail")
        elif case.kind.has_rows:
            case.answer(printed)
    return complaints


def record_file(system: oracle.Oracle, file: Path, *, check: bool) -> bool:
    """Returns whether all went well. If not, the file stays as it was."""
    before = file.read_text(encoding="utf-8")
    blocks = slt.parse(before)
    complaints = record(system, blocks)
    after = slt.render(blocks)
    if check and after != before:
        complaints.append("the recorded answers are not the real ones")
    for complaint in complaints:
        print(f"{file}: {complaint}", file=sys.stderr)
    if not complaints and after != before:
        file.write_text(after, encoding="utf-8")
    return not complaints


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare, and write nothing")
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="a file or a folder")
    arguments = parser.parse_args()

    files: dict[oracle.System, list[Path]] = {}
    for path in arguments.paths:
        if not path.exists():
            parser.error(f"{path} does not exist")
        for file in sorted(path.rglob("*.slt")) if path.is_dir() else [path]:
            name = next(
                (s for s in oracle.System if file.resolve().is_relative_to(CASES / s)), None
            )
            if name is None:
                parser.error(f"{file} is under neither tests/sql/hive nor tests/sql/spark")
            files.setdefault(name, []).append(file)

    passed = True
    for name, group in files.items():
        with oracle.start(name) as system:
            for file in group:
                passed &= record_file(system, file, check=arguments.check)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
