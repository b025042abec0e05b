"""Telling this machine from others, and this site's pages from other sites'. Pure."""

import re
from collections.abc import Mapping
from ipaddress import ip_address

_HOST_HEADER = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<name>[^:]+))(?::\d+)?")


def is_loopback(host: str) -> bool:
    """By its spelling alone: a name that merely resolves to loopback may be anyone's."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def names_this_machine(host_header: str) -> bool:
    parts = _HOST_HEADER.fullmatch(host_header)
    return parts is not None and is_loopback(parts["ipv6"] or parts["name"])


def is_from_other_origin(headers: Mapping[str, str], *, may_be_proxied: bool) -> bool:
    """Whether a browser sent it for a page of another origin. Other programs send neither header."""
    site, origin = headers.get("sec-fetch-site"), headers.get("origin")
    if site not in (None, "same-origin", "none"):
        return True
    # A proxy may rewrite Host, so the browser's own verdict is preferred where there can be one.
    if origin is None or (site and may_be_proxied):
        return False
    return origin.lower().partition("://")[2] != headers.get("host", "").lower()
