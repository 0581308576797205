"""Keeping a source that was added in the console from reaching this machine or its network."""

import asyncio
import socket
from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import aiohttp
from aiohttp.abc import ResolveResult
from yarl import URL

from agent.knowledge.connectors.files import ALLOW_PRIVATE, Fetch, Unreachable

_NAT64 = ip_network("64:ff9b::/96")


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip.is_site_local:
            return False
        ip = ip.ipv4_mapped or ip.sixtofour or (IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip)
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


async def public_addresses(host: str) -> list[str]:
    """All that the name stands for. It raises unless each is public."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise Unreachable(f"No site named {host} was found. Check the address.") from None
    return _checked(host, [str(one[4][0]) for one in found])


def _checked(host: str, addresses: list[str]) -> list[str]:
    if not all(map(is_public, addresses)):
        raise Unreachable(f"{host} is a private address. {ALLOW_PRIVATE}")
    return addresses


class Guard(aiohttp.ThreadedResolver):
    """Checks each request, redirects included, and then the very addresses that are connected to.

    A name can change its answer between the two. `named` are the operator's own endpoints, which may be private.
    """

    def __init__(self, named: Collection[URL]) -> None:
        super().__init__()
        self._origins = {url.origin() for url in named}
        self._trusted = {url.raw_host for url in named}

    async def __call__(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        if request.url.origin() not in self._origins:
            await public_addresses(request.url.raw_host or "")
        if request.proxy:
            self._trusted.add(request.proxy.raw_host)
        return await send(request)

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        if host not in self._trusted:
            _checked(host, [one["host"] for one in found])
        return found


def session_options(job: Fetch, *named: str | None) -> dict[str, Any]:
    if not job.is_public_only:
        return {}
    guard = Guard([URL(one) for one in named if one])
    return {"connector": aiohttp.TCPConnector(resolver=guard), "middlewares": [guard]}
