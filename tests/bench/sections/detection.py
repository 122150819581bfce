"""How soon a stall is reported, and whether with the right length, cause and line."""

import re
import time
from dataclasses import dataclass
from typing import Any

from results import Budget, Cell, Results, Table, figure
from watching import RUN, SCRIPTS, SENTRY, THRESHOLD_SECONDS, Watched, node_workload, watch

FAULTS = SCRIPTS / "faults.cjs"
# A stack that is taken as a blocking call returns comes too late for a call that never does.
LAST_MOMENT_SECONDS = 0.02


@dataclass(frozen=True)
class Fault:
    name: str
    cause: str
    line: int


@dataclass(frozen=True)
class Finding:
    reported_after: float
    right_line: bool
    right_line_in_time: bool
    right_cause: bool = False


def planted_faults() -> list[Fault]:
    lines = enumerate(FAULTS.read_text().splitlines(), 1)
    marks = ((number, re.search(r"// (\w+): (\w+)$", line)) for number, line in lines)
    return [Fault(mark[1], mark[2], number) for number, mark in marks if mark]


def prepare(watched: Watched, fault: Fault) -> None:
    watched.ask(f'prepare "{fault.name}"')
    time.sleep(0.2)


def ask_loopwatch(fault: Fault) -> Finding:
    def has_line(stall: Any) -> bool:
        culprit = stall["culprit"] or {}
        return (culprit.get("file"), culprit.get("line")) == (str(FAULTS), fault.line)

    with watch(RUN, node_workload()) as watched:
        watched.wait_until_listed()
        prepare(watched, fault)
        known = len(watched.api.stalls())
        watched.target.go("stall")
        # A request before the first report could make the agent look sooner than it would.
        time.sleep(THRESHOLD_SECONDS + 0.03)
        in_time = False
        while ongoing := [x for x in watched.api.stalls() if x["state"] == "ongoing"]:
            in_time |= has_line(ongoing[0])
            time.sleep(0.02)
        time.sleep(0.1)
        stall = watched.next_stall(known)
    right_cause = stall["cause"] == fault.cause
    return Finding(stall["reported_after_seconds"], has_line(stall), in_time, right_cause)


def ask_sentry(fault: Fault) -> Finding:
    with watch(SENTRY, node_workload()) as watched:
        prepare(watched, fault)
        stall = watched.ask("stall")
        report = {"noticed": 0.0}
        while report["noticed"] < stall["began"]:
            report = watched.target.event("sentry")
    return finding_in(report, stall, fault)


def finding_in(report: Any, stall: Any, fault: Fault) -> Finding:
    own_lines = [x["lineno"] for x in report["frames"] if x["filename"] == str(FAULTS)]
    right_line = own_lines[:1] == [fault.line]
    in_time = right_line and report["captured"] < stall["ended"] - LAST_MOMENT_SECONDS
    return Finding(report["noticed"] - stall["began"], right_line, in_time)


def length_errors(count: int) -> list[float]:
    with watch(RUN, node_workload()) as watched:
        watched.wait_until_listed()
        watched.ask("block 1")
        errors = []
        for known in range(count):
            block = watched.ask("block 150")
            length = watched.next_stall(known)["duration_seconds"]
            errors.append(abs(length - (block["ended"] - block["began"])))
        return errors


def measure(quick: bool) -> Results:
    faults = planted_faults()
    rounds = 1 if quick else 2
    ours = {fault: [ask_loopwatch(fault) for _ in range(rounds)] for fault in faults}
    sentry = {fault: [ask_sentry(fault) for _ in range(rounds)] for fault in faults}

    def share(verdicts: list[bool]) -> Cell:
        return f"{sum(verdicts)} of {len(verdicts)}"

    def row(ours: list[Finding], sentry: list[Finding]) -> list[Cell]:
        cells = [share([x.right_cause for x in ours])]
        for found in (ours, sentry):
            cells.append(share([x.right_line for x in found]))
            cells.append(share([x.right_line_in_time for x in found]))
        return cells

    all_ours = [finding for findings in ours.values() for finding in findings]
    all_sentry = [finding for findings in sentry.values() for finding in findings]
    live = "while it lasts"
    blame = Table("blame", ["Fault", "loopwatch: cause", "line", live, "Sentry: line", live])
    blame.rows = {f"`{fault.name}`": row(ours[fault], sentry[fault]) for fault in faults}
    blame.rows["All"] = row(all_ours, all_sentry)

    first_reports = [x.reported_after * 1000 for x in all_ours]
    errors = [x * 1000 for x in length_errors(3 if quick else 11)]
    timing = Table("detection", ["Monitor", "First report, ms", "Error in the length, ms"])
    timing.rows["loopwatch"] = [figure(first_reports), figure(errors)]
    timing.rows[SENTRY] = [figure((x.reported_after for x in all_sentry), 1000), "gives none"]
    budgets = [
        Budget(
            "First report of a stall, at worst",
            max(first_reports),
            THRESHOLD_SECONDS * 1e3 + 10,
            " ms",
        ),
        Budget("Error in a stall's length, at worst", max(errors), 2, " ms"),
    ]
    return Results([timing, blame], budgets)
