"""The HTTP application."""

import warnings
from importlib.metadata import version

from fastapi import FastAPI
from pydantic.warnings import UnsupportedFieldAttributeWarning

from ripplewire.access.origins import is_loopback
from ripplewire.core import Core
from ripplewire.web import (
    alerts,
    chat,
    console,
    deliveries,
    demos,
    describing,
    desk,
    events,
    facts,
    health,
    mcp,
    questions,
    review,
    sessions,
    snapshots,
    stale,
    stream,
    watches,
)
from ripplewire.web.bodies import JsonBodies
from ripplewire.web.chat_errors import OpenAIErrors
from ripplewire.web.errors import handle_errors
from ripplewire.web.gate import Gate, Gated
from ripplewire.web.parameters import UnknownParameters
from ripplewire.web.pulse import Pulse

_ROUTED = (
    events,
    snapshots,
    facts,
    describing,
    questions,
    chat,
    mcp,
    demos,
    review,
    desk,
    watches,
    stale,
    alerts,
    stream,
    health,
    deliveries,
    sessions,
    console,
)
_CONVENTIONS = """Bodies are JSON. Once the server has API keys, send one as `Authorization: Bearer KEY`.

A failure is `{"error": "one line"}`, with `field` where one is at fault: 400 bad input, 401 no valid key, 403 not this
key's scope or namespace, 404 not found, 409 ambiguous name, 413 too large. Try 429 and 503 again later.
"""


def create_app(core: Core) -> FastAPI:
    # FastAPI silences this for the bodies that it declares, but not for models whose building is deferred.
    warnings.filterwarnings("ignore", "The 'alias' attribute", UnsupportedFieldAttributeWarning)
    # `console` serves the documentation page, with scripts from this host.
    app = FastAPI(
        title="Ripplewire", version=version("ripplewire"), description=_CONVENTIONS, docs_url=None, redoc_url=None
    )
    app.state.core = core
    app.state.gate = Gate(core.database, is_exposed=not is_loopback(core.settings.host))
    app.state.pulse = Pulse(core, app.state.gate.keys_in_force)
    app.add_middleware(UnknownParameters)
    app.add_middleware(JsonBodies)
    app.add_middleware(Gated, gate=app.state.gate)
    app.add_middleware(OpenAIErrors)
    handle_errors(app)
    for module in _ROUTED:
        app.include_router(module.router)
    return app
