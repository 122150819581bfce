"""What each monitor adds to an idle Node.js server: CPU, wake-ups, memory and start-up time."""

import time
from collections import defaultdict

import usage
from results import Budget, Results, Table, added, figure
from watching import CONTROL, NONE, PEERS, RUN, TIMER, node_workload, rotated, watch

MONITORS = (NONE, CONTROL, RUN, *PEERS)
# The window ends before the collections with which V8 shrinks an idle heap after 8 s.
SETTLE_SECONDS = 0.7
WINDOW_SECONDS = 2


def measure_once(monitor: str) -> dict[str, float]:
    with watch(monitor, node_workload("echo")) as watched:
        if monitor == RUN:
            watched.wait_until_listed()
        time.sleep(SETTLE_SECONDS)
        wake_ups = usage.wake_ups(watched.pids)
        return {
            "cpu": usage.core_percent(watched.pids, WINDOW_SECONDS) * 1e4,
            "wake_ups": (usage.wake_ups(watched.pids) - wake_ups) / WINDOW_SECONDS,
            "inside": usage.private_mib([watched.pid]),
            "outside": usage.private_mib(watched.monitor_pids),
        }


def measure(quick: bool) -> Results:
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    # The three that decide a budget get more rounds.
    rounds: list[tuple[str, ...]] = [MONITORS] * (1 if quick else 3)
    rounds += [(NONE, RUN, TIMER)] * (0 if quick else 6)
    for round_number, monitors in enumerate(rounds):
        for monitor in rotated(monitors, round_number):
            for name, value in measure_once(monitor).items():
                samples[monitor, name].append(value)
    for round_number in range(3 if quick else 9):
        for monitor in rotated(MONITORS, round_number):
            with watch(monitor, node_workload("echo")) as watched:
                samples[monitor, "start-up"].append(watched.seconds_to_ready * 1000)

    columns = {
        "cpu": "CPU, µs/s",
        "wake_ups": "Wake-ups/s",
        "inside": "MiB in the process",
        "outside": "MiB outside it",
        "start-up": "Start-up, ms",
    }
    costs = {
        monitor: {name: added(samples[monitor, name], samples[NONE, name]) for name in columns}
        for monitor in MONITORS[1:]
    }
    table = Table("idle", ["Added by", *columns.values()])
    table.rows = {monitor: [*cost.values()] for monitor, cost in costs.items()}
    table.rows["(the unwatched server itself)"] = [figure(samples[NONE, x]) for x in columns]
    budgets = [
        Budget.share(f"Idle CPU, against {TIMER}'s", costs[RUN]["cpu"], costs[TIMER]["cpu"], 50),
        Budget("Private memory added to the process", costs[RUN]["inside"].median, 1, " MiB"),
    ]
    return Results([table], budgets)
