"""What a section of the benchmark returns, and how that is stored and shown."""

import json
import math
import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Figure:
    """The median of several measurements, and their quartiles."""

    median: float
    low: float
    high: float
    count: int

    @property
    def margin(self) -> float:
        """Half the median's 95% confidence interval, for measurements that spread normally."""
        return 1.82 * (self.high - self.low) / math.sqrt(self.count)

    def __str__(self) -> str:
        median, low, high = (number(x) for x in (self.median, self.low, self.high))
        return median if low == high else f"{median} ({low} to {high})"


def figure(samples: Iterable[float], scale: float = 1) -> Figure:
    values = [sample * scale for sample in samples]
    if len(values) == 1:
        return Figure(values[0], values[0], values[0], 1)
    low, median, high = statistics.quantiles(values, n=4, method="inclusive")
    return Figure(median, low, high, len(values))


def added(samples: Iterable[float], baseline: Iterable[float], scale: float = 1) -> Figure:
    """Each sample less the baseline's of the same round."""
    return figure((a - b for a, b in zip(samples, baseline, strict=False)), scale)


def percent_of(samples: Iterable[float], baseline: Iterable[float]) -> Figure:
    """Each sample against the baseline's of the same round."""
    return figure((a / b for a, b in zip(samples, baseline, strict=False)), 100)


def number(value: float) -> str:
    size = abs(value)
    decimals = 0 if size >= 200 or value == int(value) else 1 if size >= 10 else 2
    text = f"{value:,.{decimals}f}"
    return text if float(text.replace(",", "")) else "0"


Cell = Figure | str


@dataclass
class Table:
    name: str
    columns: list[str]
    rows: dict[str, list[Cell]] = field(default_factory=dict)

    def markdown(self) -> str:
        lines = [self.columns, *([label, *map(str, cells)] for label, cells in self.rows.items())]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        padded = (map(str.ljust, line, widths) for line in lines)
        return "".join(f"| {' | '.join(line)} |\n" for line in padded)


@dataclass
class Budget:
    measure: str
    measured: float
    limit: float
    unit: str
    margin: float = 0
    at_least: bool = False

    @staticmethod
    def of(name: str, value: Figure, limit: float, unit: str, at_least: bool = False) -> "Budget":
        return Budget(name, value.median, limit, unit, value.margin, at_least)

    @staticmethod
    def share(name: str, ours: Figure, peer: Figure, limit_percent: float) -> "Budget":
        share = ours.median / peer.median
        margin = math.hypot(ours.margin, share * peer.margin) / peer.median
        return Budget(name, share * 100, limit_percent, "%", margin * 100)

    @property
    def verdict(self) -> str:
        room = self.measured - self.limit if self.at_least else self.limit - self.measured
        if abs(room) < self.margin:
            return "too close to tell"
        return "met" if room >= 0 else "**missed**"


def budget_table(budgets: Iterable[Budget]) -> Table:
    table = Table("budgets", ["Measure", "Budget", "Measured", "Result"])
    for budget in budgets:
        bound = "at least" if budget.at_least else "at most"
        margin = f" ± {number(budget.margin)}" if budget.margin else ""
        table.rows[budget.measure] = [
            f"{bound} {number(budget.limit)}{budget.unit}",
            f"{number(budget.measured)}{margin}{budget.unit}",
            budget.verdict,
        ]
    return table


@dataclass
class Results:
    tables: list[Table]
    budgets: list[Budget]
    quick: bool = False
    machine: str = ""

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        def cell_or_object(value: dict[str, Any]) -> object:
            return Figure(**value) if "median" in value else value

        data = json.loads(path.read_text(), object_hook=cell_or_object)
        tables = [Table(**table) for table in data.pop("tables")]
        budgets = [Budget(**budget) for budget in data.pop("budgets")]
        return Results(tables, budgets, **data)
