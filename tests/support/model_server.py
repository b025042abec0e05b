"""A scripted model behind the OpenAI-compatible API, on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ripplewire.models.server import TRIAL


class ModelServer:
    """Set `reply` to a function from a request's body to the model's text, an HTTP status to fail with, or a whole
    (status, JSON, headers). A health check's trial gets a good reply and is not recorded, unless `scripts_trials`.
    """

    def __init__(self):
        self.reset()
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                owner.before_listing()
                self._send(200, {"data": [{"id": "scripted"}]})

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                reply = "Ready."
                if owner.scripts_trials or body["messages"] != TRIAL.messages:
                    owner.requests.append(body)
                    owner.last_target, owner.last_headers = self.path, self.headers
                    reply = owner.reply(body)
                if isinstance(reply, tuple):
                    return self._send(*reply)
                if isinstance(reply, int):
                    return self._send(reply, {"error": {"message": "scripted failure"}})
                choice = {"message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
                return self._send(200, {"choices": [choice], "usage": {"prompt_tokens": 1, "completion_tokens": 1}})

            def _send(self, status, body, headers=()):
                payload = json.dumps(body).encode()
                with suppress(ConnectionError):  # The caller may have been killed meanwhile.
                    self.send_response(status)
                    self.send_header("Content-Type", "application/json")
                    self.send_header("Content-Length", str(len(payload)))
                    for name, value in dict(headers).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(payload)

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 256

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def reset(self):
        self.requests = []
        self.scripts_trials = False
        self.before_listing = lambda: None
        self.reply = lambda body: "unknown"

    def close(self):
        self._server.shutdown()
        self._server.server_close()
