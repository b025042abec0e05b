"""The HTTP API on loopback, with keys and with no workers."""

import socket
import threading

import uvicorn

from ripplewire.access.keys import Keys, new_secret
from ripplewire.core import Core
from ripplewire.settings import Settings
from ripplewire.web.app import create_app
from ripplewire.web.connections import TimedRequests


class KeyedApi:
    """`keys` has a `read` key and a `write` key, both only for the namespace `news`."""

    def __init__(self, home, redis_url):
        self.core = Core(Settings(home=home, redis_url=redis_url), "queued")
        self.keys = {scope: new_secret() for scope in ("read", "write")}
        for scope, secret in self.keys.items():
            Keys(self.core.database).create(scope, secret, scope, ["news"])
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(create_app(self.core), http=TimedRequests, log_config=None, access_log=False)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()

    def close(self):
        self._server.should_exit = True
        self._thread.join()
        self.core.close()
