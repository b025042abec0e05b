"""What `doctor` reports, and its judgement of Redis's settings. Pure."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

_NEARLY_FULL = 0.8


class Finding(NamedTuple):
    check: str
    verdict: Literal["ok", "warning", "failed"]
    detail: str
    fix: str | None = None


def judge_redis(info: Mapping[str, Any], appendfsync: str | None) -> Iterator[Finding]:
    """`info` is the reply to INFO. `appendfsync` is None where CONFIG is forbidden, as on many hosted services."""
    if info.get("cluster_enabled") or info.get("redis_mode") == "sentinel":
        fix = "give RIPPLEWIRE_REDIS_URL one address that always leads to a primary"
        yield Finding("redis topology", "failed", "Redis Cluster and Sentinel's own port are not supported", fix)
        return
    if info.get("role") == "slave":
        fix = "point RIPPLEWIRE_REDIS_URL at the primary"
        yield Finding("redis topology", "failed", "this Redis is a replica, and takes no events", fix)
    yield _persistence(info, appendfsync)
    policy = info.get("maxmemory_policy")
    if policy == "noeviction":
        yield Finding("redis eviction", "ok", "noeviction")
    else:
        detail = f"maxmemory-policy is {policy}, so a full Redis may drop what Ripplewire keeps there"
        yield Finding("redis eviction", "failed", detail, _set("maxmemory-policy", "noeviction"))
    if (limit := info.get("maxmemory")) and (share := info["used_memory"] / limit) > _NEARLY_FULL:
        detail = f"{share:.0%} of maxmemory is used; once it is full, publishers are refused"
        yield Finding("redis memory", "warning", detail, "raise maxmemory, or add ingest workers to drain the backlog")


def _persistence(info: Mapping[str, Any], appendfsync: str | None) -> Finding:
    check, always = "redis persistence", _set("appendfsync", "always")
    if not info.get("aof_enabled"):
        detail = "appendonly is off, so a restart loses events that are accepted and not yet recorded"
        return Finding(check, "failed", detail, f"{_set('appendonly', 'yes')}; and likewise `appendfsync always`")
    if info.get("aof_last_write_status", "ok") != "ok":
        return Finding(check, "failed", "Redis cannot write its append-only file", "free space on Redis's disk")
    if appendfsync is None:
        return Finding(check, "warning", "appendonly is on, but Redis will not say how often it syncs", always)
    if appendfsync != "always":
        detail = f"appendfsync is {appendfsync}, so a power cut can lose the last events accepted"
        return Finding(check, "failed", detail, always)
    return Finding(check, "ok", "appendonly, synced on every write")


def _set(name: str, value: str) -> str:
    return f"put `{name} {value}` in redis.conf, or run `redis-cli config set {name} {value}`"
