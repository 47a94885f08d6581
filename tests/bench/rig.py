"""The bench itself: an origin, two cores, and the ways to measure a proxy between them."""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from load import Load, Round, Traffic
from policy import BROWSER, Policy, prove_enforced
from proxies import Proxy, Site
from servers import BenchError, Server, exchange, free_port, pinned, serving


@dataclass(frozen=True)
class Figure:
    value: float
    p99_ms: float | None = None


@dataclass(frozen=True)
class Rig:
    folder: Path
    origin: Server
    proxy_core: int
    load_core: int
    rounds: int
    seconds: int

    @contextmanager
    def loading(self, proxy: Proxy, policy: Policy, traffic: Traffic) -> Iterator[Load]:
        """Starts the proxy, once it has enforced the same policy with a limit within reach."""
        strict = replace(policy, per_minute=3)
        with self.running(proxy, strict) as server:
            prove_enforced(server, strict)
        with self.running(proxy, policy) as server:
            yield Load(server, self.origin, self.load_core, policy, traffic)

    def race(self, loads: Sequence[Load]) -> dict[str, Figure]:
        """Requests per CPU-second. Rounds take turns, so that a slow spell is shared by all."""
        rounds: dict[str, list[Round]] = {load.proxy.name: [] for load in loads}
        for load in loads:
            load.run(seconds=1)
        for number in range(self.rounds):
            first = number % len(loads)
            for load in [*loads[first:], *loads[:first]]:
                result = load.run(self.seconds)
                rounds[load.proxy.name].append(result)
                print(f"  {load.proxy.name}: {result.requests / result.cpu_seconds:,.0f},"
                      f" {result.cpu_seconds / self.seconds:.0%} busy", file=sys.stderr)
        return {
            name: Figure(
                statistics.median(result.requests / result.cpu_seconds for result in results),
                statistics.median(result.p99_ms for result in results),
            )
            for name, results in rounds.items()
        }

    def bytes_per_key(self, proxy: Proxy, clients: int) -> Figure:
        policy = Policy(behind_balancer=True)
        with self.loading(proxy, policy, Traffic(clients=clients)) as load:
            # One client's traffic first, so that buffers and pools are not taken for keys.
            Load(load.proxy, self.origin, self.load_core, policy, Traffic()).run(seconds=1)
            before, started = load.proxy.resident_bytes(), time.monotonic()
            while load.sent < clients:
                load.run(seconds=1)
            if time.monotonic() - started > 60:
                raise BenchError(f"{proxy.name} outlasted its first keys; try fewer --keys")
            return Figure((load.proxy.resident_bytes() - before) / clients)

    def bytes_per_idle_connection(self, proxy: Proxy, connections: int) -> Figure:
        with self.running(proxy, Policy()) as server, ExitStack() as open_connections:

            def leave_idle(count: int) -> int:
                for _ in range(count):
                    connection = open_connections.enter_context(closing(server.connect()))
                    if exchange(connection, "/", BROWSER)[0] != 200 or connection.sock is None:
                        raise BenchError(f"{proxy.name} did not serve and keep a connection")
                return server.resident_bytes()

            before = leave_idle(100)
            after = leave_idle(connections)
        return Figure((after - before) / connections)

    def bytes_at_rest(self, proxy: Proxy) -> Figure:
        with self.running(proxy, Policy()) as server:
            server.get("/", BROWSER)
            return Figure(server.resident_bytes())

    @contextmanager
    def running(self, proxy: Proxy, policy: Policy) -> Iterator[Server]:
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            site = Site(Path(folder), free_port(), self.origin.port)
            command = pinned(self.proxy_core, proxy.configure(policy, site))
            with serving(proxy.name, command, site.port, site.folder) as server:
                yield replace(server, pem=policy.pem)
