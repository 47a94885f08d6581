"""The results as Markdown."""

import os
import platform
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from overload import Outcome
from proxies import SPARED
from rig import Figure
from workloads import Contest, Result, Workload


def report(
    contest: Contest, results: Sequence[tuple[Workload, Result]], outcomes: Sequence[Outcome]
) -> str:
    versions = [contest.penstock.version(), *(peer.version() for peer in contest.peers)]
    return "\n\n".join([
        *(_speeds_and_sizes(contest, results) if results else []),
        *(_overloads(contest, outcomes) if outcomes else []),
        textwrap.fill(f"{', '.join(versions)}. {_hardware()}.", 100),
    ])


def _speeds_and_sizes(contest: Contest, results: Sequence[tuple[Workload, Result]]) -> list[str]:
    peers = [peer.name for peer in contest.peers]
    rows = [["Workload", "Penstock", *peers, "To best peer", "Target", "p99 ms (best peer's)"]]
    rows += [_row(workload, result, peers) for workload, result in results]
    legend = [
        f"- {workload.name}: {'; '.join([workload.summary, *result.notes])}"
        for workload, result in results
    ]
    method = (
        f"Speeds are requests per CPU-second of the proxy, user and kernel: the median of "
        f"interleaved rounds, {contest.rig.rounds} of {contest.rig.seconds} s. Each proxy has one "
        f"worker on one core; the load and the origin share another. {SPARED}"
    )
    return [_table(rows), "\n".join(legend), textwrap.fill(method, 100)]


def _overloads(contest: Contest, outcomes: Sequence[Outcome]) -> list[str]:
    rows = [["Workload", "Proxy", "Goodput", "Light served", "p99 ms", "Resident MiB", "Target"]]
    for outcome in outcomes:
        verdict = "met" if outcome.meets_target() else "missed"
        rows.append([
            outcome.case.name,
            outcome.proxy,
            f"{outcome.goodput:.1%}",
            f"{outcome.light_served:.1%}",
            "none served" if outcome.p99_ms is None else f"{outcome.p99_ms:,.0f}",
            " to ".join(f"{size / 2**20:.1f}" for size in outcome.memory),
            verdict if outcome.proxy == contest.penstock.name else "-",
        ])
    legend = {f"- {outcome.case.name}: {outcome.case.summary}": None for outcome in outcomes}
    method = (
        "Open-loop load from one heavy client and ten light ones, who give up after 1 s, measured "
        "after 5 s of settling. nginx has no limit, HAProxy is told the capacity, and Penstock is "
        "`adaptive`. The target is 90% goodput, 99% of light requests served and a p99 of 250 ms "
        "for those served. Times grow with the origin's."
    )
    return [_table(rows), "\n".join(legend), textwrap.fill(method, 100)]


def _row(workload: Workload, result: Result, peers: Sequence[str]) -> list[str]:
    def show(value: float) -> str:
        if not workload.is_size:
            return f"{value:,.0f}"
        return f"{value / 2**20:.1f} MiB" if value >= 2**20 else f"{value:,.0f} B"

    ours = result.penstock
    choose_best = min if workload.is_size else max
    best = choose_best(figure.value for figure in result.rivals.values())
    ratio = ours.value / best
    if workload.is_size:
        target, met = show(workload.target), ours.value <= workload.target
    else:
        target, met = f"{workload.target:g}x", ratio >= workload.target
    return [
        workload.name,
        show(ours.value),
        *(show(result.rivals[peer].value) if peer in result.rivals else "-" for peer in peers),
        f"{ratio:.2f}x",
        f"{target}, {'met' if met else 'missed'}",
        _p99(ours, list(result.rivals.values())),
    ]


def _p99(ours: Figure, rivals: Sequence[Figure]) -> str:
    theirs = [figure.p99_ms for figure in rivals if figure.p99_ms is not None]
    return "-" if ours.p99_ms is None else f"{ours.p99_ms:.1f} ({min(theirs):.1f})"


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in ruled)


def _hardware() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    processor = model[1] if model else platform.machine()
    return f"{processor}, {os.cpu_count()} CPUs, Linux {platform.release()}"
