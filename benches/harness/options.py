"""What the command line asked for."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from .process import Failure
from .sides.engine import Engine


@dataclass(frozen=True)
class Options:
    engine: Engine | None
    peers: Collection[str]
    formats: Collection[str]
    only: Collection[str]
    runs: int
    timeout: float | None

    def chosen(self, cases: Iterable[str]) -> list[str]:
        """Those of a job's cases that are to run."""
        known = list(cases)
        if unknown := [name for name in self.only if name not in known]:
            raise Failure(f"--only: no case {unknown[0]}; there are {', '.join(known)}")
        return [name for name in known if not self.only or name in self.only]

    def limit(self, default: float) -> float:
        """The seconds that one process may take."""
        return self.timeout or default
