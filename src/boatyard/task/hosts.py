"""Tells this machine from others, by a host's name alone."""

import ipaddress


def is_loopback(host: str | None) -> bool:
    """No proxy could reach such a server, and nothing sent to it leaves the machine."""
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"
