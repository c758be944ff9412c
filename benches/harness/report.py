"""Markdown tables of results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .contest import Outcome
from .process import Measure

US = "engine"


@dataclass
class Report:
    title: str
    header: Sequence[str]
    rows: list[Sequence[str]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    failed: bool = False

    def add(self, cells: Sequence[str], problem: object = None, verdict: str = "ok") -> None:
        """Adds a row, whose last cell is the problem if there is one."""
        if problem:
            self.failed = True
            verdict = str(problem).splitlines()[0][:160]
        self.rows.append([cell.replace("|", "\\|") for cell in (*cells, verdict)])

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        widths[-1] = len(self.header[-1])
        rows = [self.header, ["-" * width for width in widths], *self.rows]
        table = "\n".join(f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |" for row in rows)
        return "\n\n".join([f"## {self.title}", table, *self.remarks]) + "\n"


def duration(outcome: Outcome | None) -> str:
    if not isinstance(outcome, Measure):
        return ""
    return f"{outcome.seconds:.2f} s" if outcome.seconds >= 1 else f"{outcome.seconds * 1000:.1f} ms"


def memory(outcome: Outcome | None) -> str:
    return f"{outcome.peak_bytes / 2**20:.0f} MiB" if isinstance(outcome, Measure) else ""


def speedup(outcomes: Mapping[str, Outcome], peer: str) -> float | None:
    """The peer's time over ours."""
    ours, theirs = outcomes.get(US), outcomes.get(peer)
    if peer != US and isinstance(ours, Measure) and isinstance(theirs, Measure):
        return theirs.seconds / ours.seconds
    return None


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.2f}x"
