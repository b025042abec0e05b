"""The rule for crashes. A crash takes down every item in its process, so each is suspected until one crashes alone."""

import threading

# Items with this many crashes never run beside one another. Their neighbours of the first crashes can then finish.
SUSPECT = 2
# An item with this many has its process to itself, so that one more crash is its own.
LAST_TRY = 3
# An item with this many is parked: it fails without being tried.
MOST_CRASHES = 4


class Quarantine:
    """One for a process, shared by its runners of every kind. Hold `lock` from asking until the claim is noted."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.running: dict[str, int] = {}  # the crashes of each item in flight, by claim
        self.needing_room: set[str] = set()  # the kinds whose next item is on its last try

    def barred_crashes(self, kind: str) -> tuple[int, ...] | None:
        """The counts of crashes with which an item may not start now. None if no item of this kind may."""
        running = set(self.running.values())
        if LAST_TRY in running:
            return None
        # A busy process would never be empty by chance.
        if self.needing_room and (running or kind not in self.needing_room):
            return None
        if SUSPECT in running:
            return (SUSPECT, LAST_TRY)
        return (LAST_TRY,) if running else ()
