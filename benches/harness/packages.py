"""Installs each tool from PyPI, in an environment of its own."""

import sys
from pathlib import Path

from .folders import HOME, cached
from .process import output_of

DUCKDB_VERSION = "2.0.1"

REQUIREMENTS = {
    "duckdb": [f"duckdb-cli=={DUCKDB_VERSION}"],
    # The newest release for which both extensions are packaged.
    "tpc": ["duckdb-cli==1.5.5", "duckdb-extension-tpch==1.5.5", "duckdb-extension-tpcds==1.5.5"],
    "pyarrow": ["pyarrow==27.0.0"],
}


def installed(tool: str, pattern: str) -> Path:
    """The file that matches the pattern in the tool's environment."""

    def install(folder: Path) -> None:
        output_of([sys.executable, "-m", "venv", folder])
        # The extensions depend on DuckDB's Python module, which the shell has no use for.
        output_of([folder / "bin/pip", "install", "--no-deps", "--only-binary=:all:", *REQUIREMENTS[tool]])

    return next(cached(HOME / "tools" / tool, install, " ".join(REQUIREMENTS[tool])).glob(pattern))
