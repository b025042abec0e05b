"""The few REST routes of a Qdrant server that Ripplewire uses, on loopback, over qdrant-client's local mode."""

import json
import threading
import warnings
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydantic_core import to_jsonable_python
from qdrant_client import QdrantClient, models
from qdrant_client.local.payload_filters import check_filter


class QdrantServer:
    """Set `around` to inject faults. It gets the route and a function that serves it, and returns (status, result)."""

    def __init__(self, api_key=None):
        self._local = QdrantClient(":memory:")
        self._lock = threading.Lock()
        self.reset()
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "{}")
                _, _, collection, *rest = self.path.partition("?")[0].split("/")
                route = f"{self.command} /{'/'.join(rest)}"
                if self.headers.get("api-key") != api_key:
                    status, result = 401, "wrong key"
                else:
                    status, result = owner.around(route, lambda: owner._serve(route, collection, body))
                reply = {"result": result, "status": "ok"} if status == 200 else {"status": {"error": result}}
                payload = json.dumps(reply).encode()
                with suppress(ConnectionError):  # The caller may have been killed meanwhile.
                    self.send_response(status)
                    self.send_header("Content-Type", "application/json")
                    self.send_header("Content-Length", str(len(payload)))
                    self.end_headers()
                    self.wfile.write(payload)

            do_GET = do_PUT = do_POST = do_DELETE = serve

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 256

            def verify_request(self, *_):
                return not owner.is_down

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def reset(self):
        self.is_down = False  # drops every connection
        self.around = lambda route, serve: serve()

    def payloads(self, collection):
        """Every point's payload, by its id."""
        with self._lock:
            if not self._local.collection_exists(collection):
                return {}
            return {point.id: point.payload for point in self._local.scroll(collection, limit=10**9)[0]}

    def lose(self, collection):
        with self._lock:
            self._delete(collection)

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _serve(self, route, collection, body):
        local = self._local
        with self._lock, warnings.catch_warnings(action="ignore"):  # Local mode warns that it is not a server.
            if route == "GET /exists":
                result = {"exists": local.collection_exists(collection)}
            elif route == "PUT /":
                if local.collection_exists(collection):
                    return 409, "the collection exists"
                result = local.create_collection(
                    collection, models.CreateCollection(**body).vectors, metadata=body.get("metadata")
                )
            elif route == "DELETE /":
                result = self._delete(collection)
            elif not local.collection_exists(collection):
                return 404, "no such collection"
            elif route == "GET /":
                result = local.get_collection(collection)
            elif route == "PUT /index":
                result = local.create_payload_index(collection, body["field_name"], body["field_schema"])
            elif route == "POST /points":
                result = local.retrieve(collection, body["ids"])
            elif route == "POST /points/batch":
                result = self._update(collection, models.UpdateOperations(**body).operations)
            elif route == "POST /points/query":
                result = self._query(collection, models.QueryRequest(**body))
            else:
                return 404, f"this stand-in does not serve {route}"
            return 200, to_jsonable_python(result)

    def _update(self, collection, operations):
        ids = [point.id for one in operations if hasattr(one, "upsert") for point in one.upsert.points]
        for change in (one.set_payload for one in operations if hasattr(one, "set_payload")):
            named = change.points or change.filter.must[0].has_id
            ids += named
            # Local mode would try the filter on every point.
            if change.filter and all(
                check_filter(change.filter, point.payload, point.id, {})
                for point in self._local.retrieve(collection, named)
            ):
                change.points, change.filter = named, None
        results = self._local.batch_update_points(collection, operations)
        for point in self._local.retrieve(collection, ids, with_vectors=True):
            if namespace := point.payload.get("namespace"):
                copy = models.PointStruct(id=point.id, vector=point.vector, payload=point.payload)
                self._local.upsert(self._part(collection, namespace), [copy])
        return results

    def _query(self, collection, asked):
        namespace = next(condition.match.value for condition in asked.filter.must if condition.key == "namespace")
        part = self._part(collection, namespace)
        return self._local.query_points(part, asked.query, query_filter=asked.filter, limit=asked.limit)

    def _part(self, collection, namespace):
        """A copy of one namespace's points. Local mode has no payload index, and filtering them all is too slow."""
        name = f"{collection}+{namespace}"
        if not self._local.collection_exists(name):
            self._local.create_collection(name, self._local.get_collection(collection).config.params.vectors)
        return name

    def _delete(self, collection):
        for one in self._local.get_collections().collections:
            if one.name.partition("+")[0] == collection:
                self._local.delete_collection(one.name)
        return True
