"""From a caller's request to its answer. The library and the route both call this."""

import time

from ripplewire.answering.querying.executor import run_query
from ripplewire.ledger.ledger import Ledger
from ripplewire_producers.queries import QueryRequest
from ripplewire_producers.replies import Answer


def answer_query(ledger: Ledger, request: QueryRequest) -> Answer:
    began = time.monotonic()
    snapshot = ledger.snapshot(request.namespace, request.at, request.known_at, request.position)
    answer = run_query(snapshot, request.query, limit=request.limit, cursor=request.cursor).answer
    answer.at, answer.known_at = request.at, request.known_at
    answer.usage.seconds = round(time.monotonic() - began, 3)
    return answer
