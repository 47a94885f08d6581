"""One limit in Redis: Penstock beside nginx with Lua. Redis's CPU counts on both sides."""

import hashlib
import re
import statistics
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from load import Load, Round, Traffic
from policy import Policy, prove_enforced
from proxies import PROBLEM, Nginx, Penstock, Proxy, Site
from rig import Figure, Rig
from servers import LOOPBACK, BenchError, Server, free_port, output_of, pinned, serving

POLICY = Policy(behind_balancer=True)
TRAFFIC = Traffic(clients=20_000)
NGINX_MODULES = Path("/usr/lib/nginx/modules")

# The usual sliding window. It is spared the store's clock and the figures for quota headers.
SLIDING_WINDOW = """
local counts = redis.call('MGET', KEYS[1], KEYS[2])
if math.floor((counts[2] or 0) * ARGV[2]) + (counts[1] or 0) >= tonumber(ARGV[1]) then return 0 end
if redis.call('INCR', KEYS[1]) == 1 then redis.call('EXPIRE', KEYS[1], '120') end
return 1
"""


@dataclass(frozen=True)
class Redis:
    server: Server

    def ask(self, *words: str) -> str:
        client = ["redis-cli", "-h", LOOPBACK, "-p", str(self.server.port)]
        return output_of([*client, *words]).decode()

    def calls(self, command: str) -> int:
        found = re.search(rf"cmdstat_{command}:calls=(\d+)", self.ask("INFO", "commandstats"))
        return int(found[1]) if found else 0


class NginxWithLua(Nginx):
    """Makes one script call for each request, on pooled connections."""

    def __init__(self, redis: Redis):
        self._redis = redis

    def configure(self, policy: Policy, site: Site) -> list[str]:
        self._redis.ask("SCRIPT", "LOAD", SLIDING_WINDOW)
        modules = ("ndk_http_module.so", "ngx_http_lua_module.so")
        loads = "".join(f"load_module {NGINX_MODULES / module};" for module in modules)
        return [*super().configure(policy, site), "-g", loads]

    def _server(self, policy: Policy, site: Site) -> Iterable[str]:
        digest = hashlib.sha1(SLIDING_WINDOW.encode()).hexdigest()
        yield f"""
            server {{ listen {LOOPBACK}:{site.port} backlog=4096; location / {{
            access_by_lua_block {{
              local redis = require('nginx.redis'):new()
              assert(redis:connect('{LOOPBACK}', {self._redis.server.port}))
              local minutes, client = ngx.now() / 60, ngx.var.remote_addr .. ':'
              local window = math.floor(minutes)
              local admitted = assert(redis:evalsha('{digest}', 2, client .. window,
                client .. window - 1, {policy.per_minute}, window + 1 - minutes))
              redis:set_keepalive(60000, 512)
              if admitted == 0 then
                ngx.status = 429
                ngx.header['Retry-After'] = 60
                ngx.print('{PROBLEM}')
                return ngx.exit(429)
              end
            }}
            proxy_pass http://origin; }} }}"""


class SharedLoad(Load):
    def __init__(self, rig: Rig, proxy: Server, redis: Redis, write: str):
        super().__init__(proxy, rig.origin, rig.load_core, POLICY, TRAFFIC)
        self.store_rates: list[float] = []
        self._redis = redis
        self._write = write

    def run(self, seconds: int) -> Round:
        writes, cpu_seconds = -self._redis.calls(self._write), -self._redis.server.cpu_seconds()
        result = super().run(seconds)
        cpu_seconds += self._redis.server.cpu_seconds()
        writes += self._redis.calls(self._write)
        if writes < result.requests:
            raise BenchError(f"{self.proxy.name} shared {writes} of {result.requests} decisions")
        self.store_rates.append(result.requests / cpu_seconds)
        return replace(result, cpu_seconds=result.cpu_seconds + cpu_seconds)


@contextmanager
def _redis(rig: Rig) -> Iterator[Redis]:
    port = free_port()
    command = ["redis-server", "--bind", LOOPBACK, "--port", str(port), "--save", ""]
    with (
        tempfile.TemporaryDirectory(dir=rig.folder) as folder,
        serving("Redis", pinned(rig.load_core, command), port, Path(folder)) as server,
    ):
        yield Redis(server)


@contextmanager
def _loading(rig: Rig, proxy: Proxy, redis: Redis, write: str) -> Iterator[SharedLoad]:
    strict = replace(POLICY, per_minute=3)
    with rig.running(proxy, strict) as server:
        prove_enforced(server, strict)
    with rig.running(proxy, POLICY) as server:
        yield SharedLoad(rig, server, redis, write)


def race(rig: Rig, penstock: Penstock) -> tuple[Figure, dict[str, Figure], list[str]]:
    with _redis(rig) as ours, _redis(rig) as theirs:
        # Redis shares its core with the load, so it is at times slower than the default timeout.
        store = {"redis": f"redis://{LOOPBACK}:{ours.server.port}", "timeout": "2s"}
        with (
            _loading(rig, replace(penstock, store=store), ours, "psetex") as our_load,
            _loading(rig, NginxWithLua(theirs), theirs, "incr") as their_load,
        ):
            figures = rig.race([our_load, their_load])
    rates = [statistics.median(load.store_rates[1:]) for load in (our_load, their_load)]
    note = (f"nginx makes one script call for each request; Redis alone makes {rates[0]:,.0f} "
            f"decisions per CPU-second for Penstock and {rates[1]:,.0f} for nginx")
    return figures.pop(penstock.name), figures, [note]
