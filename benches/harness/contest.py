"""Runs the sides of one comparison in turn."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from .folders import note
from .process import Failure, Measure, typical

type Outcome = Measure | Failure


@dataclass(frozen=True)
class Entry:
    run: Callable[[], Measure]
    runs: int


def take_turns(title: str, entries: Mapping[str, Entry]) -> dict[str, Outcome]:
    """Alternates the sides, so that a drift in the machine's speed meets all of them."""
    measures: dict[str, list[Measure]] = {side: [] for side in entries}
    outcomes: dict[str, Outcome] = {}
    for turn in range(max((entry.runs for entry in entries.values()), default=0)):
        for side, entry in entries.items():
            if turn >= entry.runs or side in outcomes:
                continue
            try:
                measures[side].append(entry.run())
            except Failure as failure:
                note(f"{title}, {side}: {failure}")
                outcomes[side] = failure
            else:
                if turn == 0:
                    note(f"{title}, {side}: {measures[side][0].seconds:.3f} s")
    return {side: outcomes.get(side) or typical(measures[side]) for side in entries}
