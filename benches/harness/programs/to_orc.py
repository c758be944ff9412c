"""to_orc.py SOURCE TARGET: rewrites a folder of Parquet files as ORC, with Hive's default settings."""

import sys
from pathlib import Path

from pyarrow import orc, parquet

if __name__ == "__main__":
    source, target = map(Path, sys.argv[1:])
    for file in sorted(source.glob("*.parquet")):
        orc.write_table(
            parquet.read_table(file),
            target / f"{file.stem}.orc",
            compression="zlib",
            compression_block_size=256 * 1024,
            dictionary_key_size_threshold=0.8,
        )
