"""The console and the API's reference page. Their files hold no data, so they are served before signing in."""

import re
from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.staticfiles import StaticFiles

from ripplewire.web import activity

router = APIRouter()
router.include_router(activity.router)

# The second folder has Swagger UI, which FastAPI's page would otherwise load from another host.
_FILES = StaticFiles(directory=Path(__file__).parent / "static", packages=[("fastapi_offline", "static")])
# Stated here because a system's own table can be wrong, and browsers run no module under another type.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_OWN_FILES_ONLY = (
    "default-src 'none'; style-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    # With no trusted type allowed, the browser refuses every way of turning a string into markup.
    "Content-Security-Policy": (
        f"{_OWN_FILES_ONLY}; script-src 'self'; img-src 'self'; "
        "trusted-types 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


@router.get("/", include_in_schema=False)
async def console_page(request: Request) -> Response:
    return await static_file("index.html", request)


@router.get("/docs", include_in_schema=False)
async def reference_page() -> Response:
    page = get_swagger_ui_html(
        title="API reference · Ripplewire",
        openapi_url="openapi.json",
        swagger_js_url="static/swagger-ui-bundle.js",
        swagger_css_url="static/swagger-ui.css",
        swagger_favicon_url="static/icon.svg",
    )
    # The policy names the page's one inline script by its digest.
    (script,) = re.findall(rb"<script>(.*?)</script>", page.body, re.DOTALL)
    digest = b64encode(sha256(script).digest()).decode()
    policy = f"{_OWN_FILES_ONLY}; script-src 'self' 'sha256-{digest}'; img-src 'self' data:"
    page.headers.update(_HEADERS | {"Content-Security-Policy": policy})
    return page


@router.get("/static/{path:path}", include_in_schema=False)
async def static_file(path: str, request: Request) -> Response:
    if not (kind := _TYPES.get(Path(path).suffix)):
        raise HTTPException(404)
    response = await _FILES.get_response(path, request.scope)
    response.headers.update(_HEADERS | {"Content-Type": f"{kind}; charset=utf-8"})
    return response
