"""The workloads, each with its target."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import shared
from load import Traffic
from policy import Policy, mint_certificate, mint_users
from proxies import Penstock, Proxy
from rig import Figure, Rig
from servers import BenchError

FIREWALL = Policy(behind_balancer=True, firewall=True)
CROWD = Traffic(clients=1_000_000)
IDLE_CONNECTIONS = 8_000


@dataclass(frozen=True)
class Contest:
    """Who is measured, and on what."""

    rig: Rig
    penstock: Penstock
    peers: Sequence[Proxy]
    keys: int

    def race(self, policy: Policy, traffic: Traffic) -> "Result":
        everyone: list[Proxy] = [self.penstock, *self.peers]
        with ExitStack() as running:
            figures = self.rig.race([
                running.enter_context(self.rig.loading(proxy, policy, traffic))
                for proxy in everyone
                if not proxy.cannot(policy)
            ])
        excuses = [excuse for proxy in everyone if (excuse := proxy.cannot(policy))]
        return Result(figures.pop(self.penstock.name), figures, excuses)

    def each(self, measure: Callable[[Proxy], Figure]) -> "Result":
        return Result(measure(self.penstock), {peer.name: measure(peer) for peer in self.peers})


@dataclass(frozen=True)
class Result:
    penstock: Figure
    rivals: dict[str, Figure]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Workload:
    name: str
    summary: str
    measure: Callable[[Contest], Result]
    # The least ratio to the best rival; for a size, the most bytes.
    target: float
    is_size: bool = False


def _jwt(on: Contest) -> Result:
    return on.race(replace(FIREWALL, users=mint_users(on.rig.folder, 2_000)), CROWD)


def _h2(on: Contest) -> Result:
    return on.race(Policy(pem=mint_certificate(on.rig.folder)), Traffic(connections=16, streams=16))


def _log(on: Contest) -> Result:
    logging = replace(on.penstock, access_log=True)
    with (
        on.rig.loading(logging, Policy(), Traffic()) as logged,
        on.rig.loading(on.penstock, Policy(), Traffic()) as silent,
    ):
        figures = on.rig.race([logged, silent])
        with logged.proxy.stdout.open("rb") as log:
            lines = sum(1 for _ in log)
    if lines < logged.sent:
        raise BenchError(f"the access log has {lines} lines for {logged.sent} requests")
    without = figures[on.penstock.name]
    note = f"the ratio is to Penstock without the log, {without.value:,.0f}"
    return Result(figures[logging.name], {"no log": without}, [note])


def _record(on: Contest) -> Result:
    blind = replace(on.penstock, admin=False)
    with (
        on.rig.loading(on.penstock, Policy(), Traffic()) as recording,
        on.rig.loading(blind, Policy(), Traffic()) as unrecorded,
    ):
        figures = on.rig.race([recording, unrecorded])
    without = figures[blind.name]
    note = f"the ratio is to Penstock with `admin: off`, {without.value:,.0f}"
    return Result(figures[on.penstock.name], {"no admin": without}, [note])


WORKLOADS = (
    Workload("forward", "one rule, all admitted",
             lambda on: on.race(Policy(), Traffic()), target=1.3),
    Workload("flood", "all refused with 429",
             lambda on: on.race(Policy(per_minute=1), Traffic(refused=True)), target=1.25),
    Workload("policy",
             "200 route limits, 10,000 denied ranges, 50 denied agents, a million clients",
             lambda on: on.race(FIREWALL, CROWD), target=2),
    Workload("jwt", "policy, by user id, with 2,000 RS256 tokens", _jwt, target=3),
    Workload("shared", "one limit in Redis, whose CPU counts too, with 20,000 clients",
             lambda on: Result(*shared.race(on.rig, on.penstock)), target=3),
    Workload("h2", "TLS and HTTP/2, on 16 connections of 16 streams", _h2, target=1.25),
    Workload("churn", "a new connection for each request",
             lambda on: on.race(Policy(), Traffic(keep_alive=False)), target=1.1),
    Workload("bulk", "1 MiB responses on 8 connections",
             lambda on: on.race(Policy(large_bodies=True), Traffic(connections=8, path="/bulk")),
             target=1.2),
    Workload("log", "forward, with the default access log going to a file", _log, target=0.9),
    Workload("record", "forward, recording for metrics and the dashboard", _record, target=0.97),
    Workload("keys", "resident bytes per tracked client",
             lambda on: on.each(lambda proxy: on.rig.bytes_per_key(proxy, on.keys)),
             target=48, is_size=True),
    Workload("idle", f"resident bytes per idle connection, of {IDLE_CONNECTIONS:,}",
             lambda on: on.each(
                 lambda proxy: on.rig.bytes_per_idle_connection(proxy, IDLE_CONNECTIONS)),
             target=600, is_size=True),
    Workload("rest", "resident bytes at rest, of all processes",
             lambda on: on.each(on.rig.bytes_at_rest), target=20 * 2**20, is_size=True),
)
