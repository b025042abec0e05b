"""The HTTP application."""

from importlib.metadata import version

from fastapi import FastAPI

from ripplewire.core import Core
from ripplewire.web import console, demos, events, facts, health, questions, review, watches
from ripplewire.web.bodies import JsonBodies
from ripplewire.web.errors import handle_errors


def create_app(core: Core) -> FastAPI:
    # FastAPI's own documentation pages load scripts from other hosts.
    app = FastAPI(title="Ripplewire", version=version("ripplewire"), docs_url=None, redoc_url=None)
    app.state.core = core
    app.add_middleware(JsonBodies)
    handle_errors(app)
    for module in (events, facts, questions, demos, review, watches, health, console):
        app.include_router(module.router)
    return app
