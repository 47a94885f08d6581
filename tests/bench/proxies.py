"""Each proxy's configuration for a policy: one worker, pooled upstream connections, no log."""

import json
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from policy import DENIED_AGENTS, DENIED_RANGES, ROUTES, Policy
from servers import LOOPBACK

MAX_CONNECTIONS = 9_000
ANY_DENIED_AGENT = "|".join(DENIED_AGENTS)
PROBLEM = '{"title":"Too Many Requests","status":429}'

SPARED = (
    "The peers set Host, X-Forwarded-For and X-Forwarded-Proto. They are spared Via, "
    "X-Forwarded-Host, X-Request-Id and the quota headers, and their 429 is a constant, "
    "Retry-After included. HAProxy matches paths as sent and has one figure for all routes' "
    "limits. nginx allocates its connection slots at start, which `idle` does not count."
)


@dataclass(frozen=True)
class Site:
    """Where one proxy keeps its files, listens and forwards."""

    folder: Path
    port: int
    origin_port: int

    def write(self, name: str, lines: Iterable[str]) -> str:
        path = self.folder / name
        path.write_text("".join(f"{line}\n" for line in lines))
        return str(path)


class Proxy(Protocol):
    @property
    def name(self) -> str:
        """Its column in the table."""

    def version(self) -> str:
        """As the program itself gives it."""

    def cannot(self, policy: Policy) -> str | None:
        """Why it cannot enforce the policy, if so."""

    def configure(self, policy: Policy, site: Site) -> list[str]:
        """Writes its files and returns the command that runs it."""


def _first_line(*command: str) -> str:
    output = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
    return output.splitlines()[0]


@dataclass(frozen=True)
class Penstock:
    program: Path
    access_log: bool = False
    # With the admin listener comes the recording of metrics and recent traffic.
    admin: bool = True
    store: dict[str, str] | None = None

    @property
    def name(self) -> str:
        if not self.admin:
            return "Penstock without admin"
        return "Penstock with its log" if self.access_log else "Penstock"

    def version(self) -> str:
        return _first_line(str(self.program), "--version")

    def cannot(self, policy: Policy) -> str | None:
        return None

    def configure(self, policy: Policy, site: Site) -> list[str]:
        settings: dict[str, object] = {
            "listen": f"{LOOPBACK}:{site.port}",
            "upstream": f"http://{LOOPBACK}:{site.origin_port}",
            "workers": 1,
            "admin": f"{LOOPBACK}:0" if self.admin else "off",
            "state_dir": str(site.folder / "state"),
            "rules": self._rules(policy, site),
        }
        if self.store:
            settings["store"] = self.store
        if policy.pem:
            tls = {"cert_file": str(policy.pem), "key_file": str(policy.pem)}
            settings["listen"] = {"address": settings["listen"], "tls": tls}
        if policy.capacity:
            settings["upstream"] = {"url": settings["upstream"], "max_concurrency": "adaptive"}
        if not self.access_log:
            settings["log"] = {"access": "off"}
        if policy.behind_balancer:
            settings["trusted_proxies"] = [LOOPBACK]
        if policy.users:
            settings["identity"] = {"jwt": {"public_key_file": str(policy.users.public_key)}}
        config = site.write("penstock.yaml", [json.dumps(settings, indent=2)])
        return [str(self.program), "run", "-c", config]

    @staticmethod
    def _rules(policy: Policy, site: Site) -> list[dict[str, object]]:
        limit: dict[str, object] = {
            "limit_by": "user_id" if policy.users else "ip",
            "strategy": "sliding_window",
            "limit": policy.per_minute,
            "interval": "1m",
        }
        if not policy.firewall:
            return [limit | {"name": "everyone"}]
        ranges = {"ip": {"in_file": site.write("ranges.txt", DENIED_RANGES)}}
        agents = {"user_agent": {"contains": DENIED_AGENTS}}
        rules: list[dict[str, object]] = [
            {"name": "ranges", "action": "deny", "conditions": ranges},
            {"name": "agents", "action": "deny", "conditions": agents},
        ]
        for n, route in enumerate(ROUTES):
            rules.append(limit | {"name": f"r{n}", "conditions": {"path": {"starts_with": route}}})
        return rules


class Nginx:
    name = "nginx"

    def version(self) -> str:
        return _first_line("nginx", "-v").removeprefix("nginx version: ")

    def cannot(self, policy: Policy) -> str | None:
        return "open-source nginx cannot verify a JWT" if policy.users else None

    def configure(self, policy: Policy, site: Site) -> list[str]:
        config = site.write("nginx.conf", [
            "daemon off; worker_processes 1; pid nginx.pid; pcre_jit on; error_log stderr error;",
            f"events {{ worker_connections {MAX_CONNECTIONS}; }}",
            "http {",
            "access_log off; keepalive_requests 1000000000;",
            *(f"{kind}_temp_path {kind};"
              for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")),
            f"upstream origin {{ server {LOOPBACK}:{site.origin_port};",
            "  keepalive 512; keepalive_requests 1000000000; }",
            'proxy_http_version 1.1; proxy_set_header Connection "";',
            "proxy_set_header Host $http_host; proxy_set_header X-Forwarded-Proto $scheme;",
            "proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;",
            "limit_req_status 429; limit_req_log_level info;",
            *(["proxy_buffering off; proxy_buffer_size 256k; proxy_buffers 4 256k;"]
              if policy.large_bodies else []),
            *([f"set_real_ip_from {LOOPBACK}; real_ip_header X-Forwarded-For;"]
              if policy.behind_balancer else []),
            *self._server(policy, site),
            "}",
        ])
        return ["nginx", "-p", str(site.folder), "-c", config]

    def _server(self, policy: Policy, site: Site) -> Iterable[str]:
        routes = ROUTES if policy.firewall else ("/",)
        for n in range(len(routes)):
            yield (f"limit_req_zone $binary_remote_addr zone=route{n}:{400 // len(routes)}m"
                   f" rate={policy.per_minute}r/m;")
        if policy.firewall:
            yield "geo $denied_range { default 0;"
            yield from (f"  {denied} 1;" for denied in DENIED_RANGES)
            yield "}"
            yield f'map $http_user_agent $denied_agent {{ "~*{ANY_DENIED_AGENT}" 1; }}'
        protocols = " ssl http2" if policy.pem else ""
        yield f"server {{ listen {LOOPBACK}:{site.port} backlog=4096{protocols};"
        if policy.pem:
            yield f"ssl_certificate {policy.pem}; ssl_certificate_key {policy.pem};"
            yield "ssl_protocols TLSv1.3;"
        if policy.firewall:
            yield "if ($denied_range) { return 403; } if ($denied_agent) { return 403; }"
        yield "error_page 429 @limited;"
        yield "location @limited { default_type application/problem+json;"
        yield f"  add_header Retry-After 60 always; return 429 '{PROBLEM}'; }}"
        burst = f" burst={policy.per_minute - 1} nodelay" if policy.per_minute > 1 else ""
        for n, route in enumerate(routes):
            yield f"location {route} {{ limit_req zone=route{n}{burst};"
            yield "  proxy_pass http://origin; }"
        yield "}"


class Haproxy:
    name = "HAProxy"

    def version(self) -> str:
        return "HAProxy " + _first_line("haproxy", "-v").split()[2]

    def cannot(self, policy: Policy) -> str | None:
        return None

    def configure(self, policy: Policy, site: Site) -> list[str]:
        config = site.write("haproxy.cfg", [
            "global",
            "nbthread 1",
            f"maxconn {MAX_CONNECTIONS}",
            "maxpipes 64",
            *(["tune.pipesize 1048576"] if policy.large_bodies else []),
            "listen proxy",
            "mode http",
            f"bind {LOOPBACK}:{site.port}"
            + (f" ssl crt {policy.pem} alpn h2,http/1.1" if policy.pem else ""),
            "timeout connect 5s",
            "timeout client 75s",
            "timeout server 60s",
            *(["option splice-response"] if policy.large_bodies else []),
            *self._rules(policy, site),
            "option forwardfor",
            f"http-request set-header X-Forwarded-Proto {'https' if policy.pem else 'http'}",
            "http-reuse always",
            f"server origin {LOOPBACK}:{site.origin_port}"
            + (f" maxconn {policy.capacity.width}" if policy.capacity else ""),
            *([f"timeout queue {round(policy.capacity.service_seconds * 3000)}ms"]
              if policy.capacity else []),
        ])
        return ["haproxy", "-db", "-f", config]

    @staticmethod
    def _rules(policy: Policy, site: Site) -> Iterable[str]:
        if policy.behind_balancer:
            yield f"http-request set-src req.hdr_ip(x-forwarded-for,-1) if {{ src {LOOPBACK} }}"
        key, key_type, conditions = "src", "ip", []
        if policy.firewall:
            ranges = site.write("ranges.txt", DENIED_RANGES)
            routes = site.write("routes.map", (f"{route} {n}" for n, route in enumerate(ROUTES)))
            yield f"http-request deny if {{ src -f {ranges} }}"
            yield f"http-request deny if {{ req.fhdr(user-agent) -m reg -i {ANY_DENIED_AGENT} }}"
            yield f"http-request set-var(txn.route) path,map_beg({routes})"
            conditions.append("{ var(txn.route) -m found }")
        if policy.users:
            key = "http_auth_bearer,jwt_payload_query('$.sub')"
            yield "http-request set-var(txn.now) date"
            conditions += [
                f"{{ http_auth_bearer,jwt_verify(RS256,{policy.users.public_key}) -m int 1 }}",
                "{ http_auth_bearer,jwt_payload_query('$.exp','int'),sub(txn.now) -m int gt 0 }",
            ]
        if policy.firewall:
            key, key_type = f"{key},concat(:,txn.route)", "string len 24"
        yield f"stick-table type {key_type} size 2m expire 2m store http_req_rate(1m)"
        yield f"http-request track-sc0 {key} if {' '.join(conditions) or 'TRUE'}"
        yield (f"http-request return status 429 content-type application/problem+json"
               f" string '{PROBLEM}' hdr Retry-After 60"
               f" if {{ sc_http_req_rate(0) gt {policy.per_minute} }}")
