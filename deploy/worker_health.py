"""A worker container's health check: exits with 1 if no loop on this host has reported lately."""

import socket
import sys

import redis

from ripplewire.settings import load_settings
from ripplewire.work.heartbeats import Heartbeats
from ripplewire_producers.stream import connect


def main() -> None:
    try:
        beats = Heartbeats(connect(load_settings().stream_url), node="").alive()
    except redis.RedisError as error:
        # Restarting the worker would not bring Redis back.
        print(f"cannot tell, since Redis is not usable: {error}")
        return
    if not any(beat.node.rpartition("-")[0] == socket.gethostname() for beat in beats):
        sys.exit("this worker has not reported lately")


if __name__ == "__main__":
    main()
