"""A webhook receiver on loopback, which checks signatures as the Standard Webhooks specification says."""

import base64
import hashlib
import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

SECRET = "whsec_" + base64.b64encode(b"thirty-two bytes for these tests").decode()


class Received(NamedTuple):
    path: str
    id: str
    is_signed: bool
    body: dict


class WebhookReceiver:
    """Replies with each (status, headers) in `replies`, and with 204 once they run out."""

    def __init__(self):
        self.received, self.replies = [], []
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                signed = f"{self.headers['webhook-id']}.{self.headers['webhook-timestamp']}.".encode() + body
                digest = hmac.new(base64.b64decode(SECRET.removeprefix("whsec_")), signed, hashlib.sha256).digest()
                is_signed = "v1," + base64.b64encode(digest).decode() in self.headers["webhook-signature"].split()
                owner.received.append(Received(self.path, self.headers["webhook-id"], is_signed, json.loads(body)))
                status, headers = owner.replies.pop(0) if owner.replies else (204, {})
                self.send_response(status)
                for name, value in {**headers, "Content-Length": "0"}.items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/hook/private-token"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
