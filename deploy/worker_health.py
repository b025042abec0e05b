"""A worker container's health check: exits with 1 if this host's worker is silent or stuck."""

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
    own = [beat for beat in beats if beat.node.rpartition("-")[0] == socket.gethostname()]
    if not own:
        sys.exit("this worker has not reported lately")
    for beat in own:
        if beat.is_stuck:
            sys.exit(f"all of this worker's {beat.loop} slots are stuck")


if __name__ == "__main__":
    main()
