"""The console and the API's reference page. Their files hold no data, so they are served before signing in."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.staticfiles import StaticFiles

from ripplewire.web import activity

router = APIRouter()
router.include_router(activity.router)

_FOLDER = Path(__file__).parent / "static"
_FILES = StaticFiles(directory=_FOLDER)
# Stated here because a system's own table can be wrong, and browsers run no module under another type.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    *(f"{directive} 'none'" for directive in ("base-uri", "form-action", "frame-ancestors", "trusted-types")),
    # With no policy allowed, the browser refuses every way of turning a string into markup.
    "require-trusted-types-for 'script'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


@router.get("/", include_in_schema=False)
async def console_page(request: Request) -> Response:
    return await static_file("index.html", request)


@router.get("/docs", include_in_schema=False)
async def reference_page(request: Request) -> Response:
    return await static_file("reference.html", request)


@router.get("/static/{path:path}", include_in_schema=False)
async def static_file(path: str, request: Request) -> Response:
    if not (kind := _TYPES.get(Path(path).suffix)):
        raise HTTPException(404)
    response = await _FILES.get_response(path, request.scope)
    response.headers.update(_HEADERS | {"Content-Type": f"{kind}; charset=utf-8"})
    return response
