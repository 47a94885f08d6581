"""The job that every proxy is given, in no proxy's own terms, and the proof that one does it."""

import base64
import ipaddress
import json
import time
from dataclasses import dataclass
from pathlib import Path

from servers import BenchError, Server, output_of

BROWSER = {
    "Host": "api.example.com",
    "User-Agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/126.0.0.0 Safari/537.36",
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,image/webp,*/*;q=0.8",
    "Accept-Encoding": "gzip, deflate, br, zstd",
    "Accept-Language": "en-GB,en;q=0.9",
    "Referer": "https://www.example.com/catalogue",
    "Sec-Fetch-Dest": "document",
    "Sec-Fetch-Mode": "navigate",
    "Sec-Fetch-Site": "same-site",
    "Cookie": "session=4f9d2c7a1b8e46d3a5c0e7f19b2d6a83; theme=dark",
}

# Every other /24 from 20.0.0.0, so that no two merge. The load's clients live between them.
DENIED_RANGES = tuple(f"{ipaddress.IPv4Address((20 << 24) + n * 512)}/24" for n in range(10_000))
DENIED_AGENTS = tuple(
    first + second
    for first in ("site", "link", "page", "data", "mail", "feed", "net", "deep", "auto", "turbo")
    for second in ("bot", "spider", "crawler", "grabber", "scanner")
)
ROUTES = tuple(f"/api/resource{n}/" for n in range(200))


@dataclass(frozen=True)
class Users:
    public_key: Path
    tokens: tuple[str, ...]


@dataclass(frozen=True)
class Capacity:
    width: int
    service_seconds: float

    @property
    def per_second(self) -> float:
        return self.width / self.service_seconds


@dataclass(frozen=True)
class Policy:
    per_minute: int = 1_000_000_000
    # The client is the one that X-Forwarded-For names, as behind a load balancer.
    behind_balancer: bool = False
    # Adds the denied ranges and agents, and gives each of the routes a limit of its own.
    firewall: bool = False
    # Counts by the subject of a verified token, not by address.
    users: Users | None = None
    large_bodies: bool = False
    # A certificate and its key, with which to serve TLS and HTTP/2.
    pem: Path | None = None
    # Of an origin that needs protecting. Only a proxy that cannot find it out is told.
    capacity: Capacity | None = None


def mint_users(folder: Path, count: int) -> Users:
    """Makes an RSA key, and an RS256 token for each user."""
    private_key, public_key = folder / "private.pem", folder / "public.pem"
    output_of(["openssl", "genrsa", "-out", str(private_key), "2048"])
    output_of(["openssl", "rsa", "-in", str(private_key), "-pubout", "-out", str(public_key)])

    def encode(part: bytes) -> bytes:
        return base64.urlsafe_b64encode(part).rstrip(b"=")

    def mint(user: int) -> str:
        claims = json.dumps({"sub": f"user-{user}", "exp": int(time.time()) + 86_400})
        signed = encode(b'{"alg":"RS256","typ":"JWT"}') + b"." + encode(claims.encode())
        signature = output_of(["openssl", "dgst", "-sha256", "-sign", str(private_key)], signed)
        return (signed + b"." + encode(signature)).decode()

    return Users(public_key, tuple(mint(user) for user in range(count)))


def mint_certificate(folder: Path) -> Path:
    pem = folder / "site.pem"
    pem.write_bytes(output_of([
        "openssl", "req", "-x509", "-nodes", "-subj", f"/CN={BROWSER['Host']}", "-keyout", "-",
        "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
    ]))
    return pem


def prove_enforced(proxy: Server, policy: Policy) -> None:
    """Shows each part of a policy at work. Its limit must be small enough to reach."""
    client = {**BROWSER, "X-Forwarded-For": "20.0.1.1"}
    if policy.users:
        client["Authorization"] = f"Bearer {policy.users.tokens[0]}"

    def status(changes: dict[str, str], route: str = ROUTES[-1]) -> int:
        return proxy.get(f"{route}1", client | changes)[0]

    def expect(wanted: int, got: int, whom: str) -> None:
        if got != wanted:
            raise BenchError(f"{proxy.name} answered {got}, not {wanted}, to {whom}")

    expect(200, status({}), "a first request")
    expect(429, max(status({}) for _ in range(2 * policy.per_minute)), "a client over its limit")
    if policy.behind_balancer:
        moved = status({"X-Forwarded-For": "20.0.1.2"})
        expect(429 if policy.users else 200, moved, "the same request from another address")
    if policy.firewall:
        expect(200, status({}, ROUTES[0]), "the same client on another route")
        denied = ipaddress.IPv4Network(DENIED_RANGES[-1])[7]
        expect(403, status({"X-Forwarded-For": str(denied)}), "a denied address")
        expect(403, status({"User-Agent": f"A {DENIED_AGENTS[-1].upper()}/2"}), "a denied agent")
    if policy.users:
        first, second = policy.users.tokens[:2]
        forged = f"{first.rpartition('.')[0]}.{second.rpartition('.')[2]}"
        expect(200, status({"Authorization": f"Bearer {second}"}), "another user")
        expect(200, status({"Authorization": f"Bearer {forged}"}), "a token that counts for nobody")
