import time


def eventually(condition, seconds=90, interval=0.05):
    """Poll until `condition()` is truthy, and return its value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(interval)
    return value
