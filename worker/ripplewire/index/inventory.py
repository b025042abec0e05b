"""What a shard's files were like at its last commit, so that damage is found before the shard is opened.

Qdrant Edge itself may open a damaged shard and find nothing in it, or panic. Checksums would not serve: a crash
leaves files that have rightly changed since the commit.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

# By its path in the shard: a file's size, and whether its first block holds anything but zeros.
Inventory = Mapping[str, Sequence[int]]

_BLOCK_BYTES = 4_096


def take_inventory(shard: Path) -> Inventory:
    return {str(file.relative_to(shard)): _state(file) for file in _files(shard)}


def damage_in(shard: Path, inventory: Inventory | None) -> str | None:
    """An earlier release kept no inventory, so of its shards only an empty file can be told."""
    if inventory is None:
        inventory = dict.fromkeys(take_inventory(shard), (1, False))
    for name, (size, has_data) in inventory.items():
        if not (shard / name).is_file():
            return f"{name} is missing"
        size_now, has_data_now = _state(shard / name)
        if size_now < size:
            return f"{name} is cut short"
        if has_data and not has_data_now:
            return f"{name} is blank"
    return None


def _files(shard: Path) -> Iterator[Path]:
    """Logs and journals come and go, and a commit leaves nothing that is only in them."""
    for file in shard.rglob("*"):
        if file.is_file() and file.parent.name != "wal" and not file.stem.endswith("_journal"):
            yield file


def _state(file: Path) -> tuple[int, bool]:
    with file.open("rb") as opened:
        return file.stat().st_size, bool(opened.read(_BLOCK_BYTES).strip(b"\0"))
