"""A feed, and a Wikidata with its API and stream, on loopback."""

import json
import queue
import threading
from contextlib import suppress
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

DROP = "drop"
INPUTS = Path(__file__).parents[1] / "inputs"
TRUNCATED = {"result": {"*": "This result was truncated because it would otherwise be larger than the limit"}}


class _Source:
    """Each of `faults` spoils one request: `DROP` cuts its reply short, and (status, headers, body) replaces it."""

    def __init__(self):
        self.requests, self.faults = [], []
        owner = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_GET(self):
                self.query = dict(parse_qsl(urlsplit(self.path).query))
                with suppress(ConnectionError):
                    owner.serve(self)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def serve(self, request):
        fault = self.faults.pop(0) if self.faults else None
        status, headers, body = fault if fault not in (None, DROP) else self.reply(request)
        self.requests.append({"status": status, "headers": dict(request.headers), "query": request.query})
        request.send_response(status)
        for name, value in (headers | {"Content-Length": len(body), "Connection": "close"}).items():
            request.send_header(name, value)
        request.end_headers()
        request.wfile.write(body[: len(body) // 2] if fault == DROP else body)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class FeedServer(_Source):
    def __init__(self, **titles):
        super().__init__()
        self.titles = titles

    def reply(self, request):
        items = "".join(
            f'<item><guid isPermaLink="false">{guid}</guid><title>{title}</title><link>{self.url}/{guid}</link>'
            "<pubDate>Wed, 12 Feb 2025 09:00:00 GMT</pubDate></item>"
            for guid, title in self.titles.items()
        )
        body = f'<rss version="2.0"><channel><title>Desk</title>{items}</channel></rss>'.encode()
        tag = f'"{sha256(body).hexdigest()}"'
        if request.headers["If-None-Match"] == tag:
            return 304, {}, b""
        return 200, {"ETag": tag, "Content-Type": "application/rss+xml"}, body


class WikidataServer(_Source):
    def __init__(self, *entities):
        super().__init__()
        self.entities = {one["id"]: one for one in entities}
        self.redirects = {}
        self.room = 50  # entities that fit in one reply
        self.too_large = set()
        self.frames = []
        self.listeners = []
        self._news = queue.Queue()

    def edit(self, entity_id, announce=True, **parts):
        changed = self.entities[entity_id]
        changed |= parts | {"lastrevid": changed["lastrevid"] + 1}
        if announce:
            self.announce(title=entity_id, revision={"new": changed["lastrevid"]})

    def announce(self, **change):
        data = json.dumps({"wiki": "wikidatawiki", "meta": {"domain": "www.wikidata.org"}} | change)
        self.frames.append(f'event: message\nid: [{{"offset":{len(self.frames) + 1}}}]\ndata: {data}\n\n')
        self._news.put(None)

    def drop_stream(self):
        self._news.put(DROP)

    def serve(self, request):
        if not request.path.startswith("/stream"):
            return super().serve(request)
        position = request.headers["Last-Event-ID"]
        self._news = news = queue.Queue()
        self.listeners.append({"position": position, "since": request.query.get("since")})
        request.close_connection = True
        request.send_response(200)
        request.send_header("Content-Type", "text/event-stream")
        request.send_header("Transfer-Encoding", "chunked")
        request.end_headers()
        sent = json.loads(position)[0]["offset"] - 1 if position else 0  # The last one comes again.
        while True:
            frames = self.frames[sent:]
            sent += len(frames)
            chunk = (":ok\n\n" + "".join(frames)).encode()
            request.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            if news.get() == DROP:
                return request.wfile.write(b"ff\r\nevent: message\nid: [{")

    def reply(self, request):
        found = {}
        for asked in request.query["ids"].split("|"):
            found[asked] = dict(self.entities.get(self.redirects.get(asked, asked), {"id": asked, "missing": ""}))
            if asked in self.redirects:
                found[asked]["redirects"] = {"from": asked, "to": self.redirects[asked]}
            if "claims" not in request.query["props"]:
                found[asked].pop("claims", None)
        fitting = dict([pair for pair in found.items() if pair[0] not in self.too_large][: self.room])
        reply = {"entities": fitting, "success": 1} | ({"warnings": TRUNCATED} if fitting != found else {})
        return 200, {"Content-Type": "application/json"}, json.dumps(reply).encode()


def entity(entity_id, label, aliases=(), language="en", **claims):
    return {
        "id": entity_id,
        "lastrevid": 1,
        "modified": "2025-01-01T00:00:00Z",
        "labels": {language: {"language": language, "value": label}},
        "aliases": {"en": [{"language": "en", "value": alias} for alias in aliases]},
        "claims": claims,
    }


def statement(statement_id, value, rank="normal", **dates):
    return {
        "id": statement_id,
        "rank": rank,
        "mainsnak": snak(value),
        "qualifiers": {name: [snak(date)] for name, date in dates.items()},
    }


def snak(value):
    """From "Q5", "+2019-03-00", "+1900-00-00/7" with its precision, "novalue", "somevalue" or a number."""
    if value in ("novalue", "somevalue"):
        return {"snaktype": value}
    if isinstance(value, int):
        kind, content = "quantity", {"amount": f"+{value}", "unit": "1"}
    elif value.startswith("Q"):
        kind, content = "wikibase-entityid", {"entity-type": "item", "id": value}
    else:
        day, _, precision = value.partition("/")
        kind, content = "time", {"time": f"{day}T00:00:00Z", "precision": int(precision or 11 - day[5:].count("-00"))}
    return {"snaktype": "value", "datavalue": {"type": kind, "value": content}}
