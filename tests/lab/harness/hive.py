"""Real Hive, on the lab's metastore."""

import os
import subprocess
from pathlib import Path

HIVE = Path(__file__).parents[1] / "hive" / "hive"
SETTINGS = [
    "hive.metastore.uris=thrift://127.0.0.1:9083",
    "hive.exec.dynamic.partition.mode=nonstrict",
    # Each of these would add a job to every INSERT.
    "hive.merge.mapfiles=false",
    "hive.stats.autogather=false",
    "hive.stats.column.autogather=false",
    # Parallel renames on S3 delete each other's folder markers.
    "hive.load.dynamic.partitions.thread=1",
    "hive.mv.files.thread=0",
]


def run_hive(statements: list[str], state: Path) -> subprocess.CompletedProcess[str]:
    state.mkdir()
    file = state / "script.sql"
    file.write_text("".join(f"{statement};\n" for statement in statements))
    return subprocess.run(
        [HIVE, "-S", *(part for each in SETTINGS for part in ("--hiveconf", each)), "-f", file],
        cwd=state,
        env=os.environ | {"HIVE_STATE": str(state)},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
