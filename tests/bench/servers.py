"""Starts servers on loopback, asks them single questions, and reads what they consume."""

import http.client
import socket
import ssl
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

LOOPBACK = "127.0.0.1"
PATIENCE_SECONDS = 20


class BenchError(Exception):
    """The run cannot go on, or its figures would not mean what they claim."""


@dataclass(frozen=True)
class Server:
    name: str
    pid: int
    port: int
    stdout: Path
    # The certificate that it serves TLS with, if it does.
    pem: Path | None = None

    def get(self, path: str, headers: Mapping[str, str]) -> tuple[int, bytes]:
        with closing(self.connect()) as connection:
            return exchange(connection, path, headers)

    def connect(self) -> http.client.HTTPConnection:
        if self.pem is None:
            return http.client.HTTPConnection(LOOPBACK, self.port, timeout=PATIENCE_SECONDS)
        trust = ssl.create_default_context(cafile=self.pem)
        trust.check_hostname = False
        return http.client.HTTPSConnection(
            LOOPBACK, self.port, timeout=PATIENCE_SECONDS, context=trust
        )

    def cpu_seconds(self) -> float:
        """User and kernel time of all its threads and processes, to the nanosecond."""
        counters = (path for process in self._processes() for path in process.glob("task/*"))
        return sum(int((task / "schedstat").read_text().split()[0]) for task in counters) / 1e9

    def resident_bytes(self) -> int:
        return sum(
            int(line.split()[1]) * 1024
            for process in self._processes()
            for line in (process / "smaps_rollup").read_text().splitlines()
            if line.startswith("Rss:")
        )

    def _processes(self) -> Iterator[Path]:
        """Each server leads a session, which its workers share."""
        for process in Path("/proc").glob("[0-9]*"):
            try:
                session = (process / "stat").read_text().rpartition(")")[2].split()[3]
            except (FileNotFoundError, ProcessLookupError):
                continue
            if int(session) == self.pid:
                yield process


def exchange(
    connection: http.client.HTTPConnection, path: str, headers: Mapping[str, str]
) -> tuple[int, bytes]:
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read()


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def pinned(core: int, command: Sequence[str]) -> list[str]:
    return ["taskset", "--cpu-list", str(core), *command]


def output_of(command: Sequence[str], stdin: bytes = b"") -> bytes:
    result = subprocess.run(command, input=stdin, capture_output=True)
    if result.returncode != 0:
        said = (result.stderr + result.stdout).decode()
        raise BenchError(f"`{' '.join(command)}` failed:\n{said}")
    return result.stdout


@contextmanager
def serving(name: str, command: Sequence[str], port: int, folder: Path) -> Iterator[Server]:
    """Runs the command in the folder, from when it listens until the block ends."""
    with open(folder / "stdout", "ab") as stdout, open(folder / "stderr", "ab") as stderr:
        process = subprocess.Popen(
            command, cwd=folder, stdout=stdout, stderr=stderr, start_new_session=True
        )
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not _is_listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"{name} did not start:\n{(folder / 'stderr').read_text()}")
            time.sleep(0.02)
        yield Server(name, process.pid, port, folder / "stdout")
    finally:
        process.terminate()
        try:
            process.wait(PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
