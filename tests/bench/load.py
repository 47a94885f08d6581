"""Sends traffic with wrk or h2load, and checks that it was answered as the workload means."""

import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from policy import BROWSER, ROUTES, Policy
from servers import LOOPBACK, PATIENCE_SECONDS, BenchError, Server, output_of, pinned


@dataclass(frozen=True)
class Traffic:
    connections: int = 256
    # How many addresses X-Forwarded-For names in turn. With 0 it is not sent.
    clients: int = 0
    path: str = "/api/items/42?page=2"
    keep_alive: bool = True
    refused: bool = False
    # Of HTTP/2 over TLS, on each connection. With 0 it is HTTP/1.1 in clear text.
    streams: int = 0


@dataclass(frozen=True)
class Round:
    requests: int
    cpu_seconds: float
    p99_ms: float


class Load:
    """The traffic to one proxy. Each round goes on through the pool where the last one ended."""

    def __init__(self, proxy: Server, origin: Server, core: int, policy: Policy, traffic: Traffic):
        self.proxy = proxy
        self.sent = 0
        self._origin = origin
        self._core = core
        self._traffic = traffic
        self._heads = "".join(_heads(policy, traffic)).encode()

    def run(self, seconds: int) -> Round:
        send = self._send_http2 if self._traffic.streams else self._send_http1
        forwarded, cpu_seconds = -self._forwarded(), -self.proxy.cpu_seconds()
        summary = send(seconds)
        cpu_seconds += self.proxy.cpu_seconds()
        forwarded += self._forwarded()
        if not self._went_as_meant(summary, forwarded):
            raise BenchError(f"{self.proxy.name} went wrong: {summary}, {forwarded} forwarded")
        self.sent += summary["requests"]
        return Round(summary["requests"], cpu_seconds, summary["p99_us"] / 1000)

    def _send_http1(self, seconds: int) -> dict[str, int]:
        command = pinned(self._core, [
            "wrk", "--threads=1", f"--connections={self._traffic.connections}",
            f"--duration={seconds}", f"--timeout={PATIENCE_SECONDS}",
            f"--script={Path(__file__).with_name('load.lua')}",
            f"http://{LOOPBACK}:{self.proxy.port}",
            "--", str(self._traffic.clients), str(self.sent),
        ])
        summary: dict[str, int] = json.loads(output_of(command, self._heads).splitlines()[-1])
        return summary

    def _send_http2(self, seconds: int) -> dict[str, int]:
        with tempfile.NamedTemporaryFile("r") as log:
            said = output_of(pinned(self._core, [
                "h2load", f"--clients={self._traffic.connections}",
                f"--max-concurrent-streams={self._traffic.streams}", f"--duration={seconds}",
                "--tls13-ciphers=TLS_AES_128_GCM_SHA256", f"--log-file={log.name}",
                *(f"--header={':authority' if name == 'Host' else name}: {value}"
                  for name, value in BROWSER.items()),
                f"https://{LOOPBACK}:{self.proxy.port}{self._traffic.path}",
            ])).decode()
            # Each line has a request's start, its status and its microseconds.
            times = sorted(int(line.split()[2]) for line in log)
        counts = re.search(r"(\d+) succeeded, (\d+) failed, (\d+) errored", said)
        if not counts or not times or "Application protocol: h2" not in said:
            raise BenchError(f"{self.proxy.name} did not serve HTTP/2:\n{said}")
        succeeded, failed, errored = map(int, counts.groups())
        return {"requests": succeeded, "refused": failed - errored, "broken": errored,
                "p99_us": times[len(times) * 99 // 100]}

    def _forwarded(self) -> int:
        return int(self._origin.get("/count", {})[1])

    def _went_as_meant(self, summary: dict[str, int], forwarded: int) -> bool:
        if summary["requests"] == 0 or summary["broken"] > 0:
            return False
        if not self._traffic.refused:
            return summary["refused"] == 0 and forwarded >= summary["requests"]
        # The limit lets one through each minute. wrk does not tell a 429 from other errors.
        admitted = summary["requests"] - summary["refused"]
        statuses = {self.proxy.get(self._traffic.path, BROWSER)[0] for _ in range(3)}
        return admitted <= forwarded < summary["requests"] / 1000 and statuses - {200} == {429}


def _heads(policy: Policy, traffic: Traffic) -> list[str]:
    paths = [f"{route}42?page=2" for route in ROUTES] if policy.firewall else [traffic.path]
    common = BROWSER | {"Connection": "keep-alive" if traffic.keep_alive else "close"}
    senders = [common] * len(paths)
    if policy.users:
        senders = [common | {"Authorization": f"Bearer {token}"} for token in policy.users.tokens]
    return [
        f"GET {paths[n % len(paths)]} HTTP/1.1\r\n"
        + "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        + "\r\n"
        for n, headers in enumerate(senders)
    ]
