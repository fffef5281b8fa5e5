"""Every failure as a status and `{"detail": "its cause and a remedy"}`."""

import logging

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.types import ASGIApp, Receive, Scope, Send

from memreattn.errors import AnswererError, MemreattnError, ModelError, StoreError
from memreattn.ingest import clean_text
from memreattn.servers.http.access import Access

_OPEN_PATHS = ("/health", "/openapi.json")
_SERVER_FAULTS = {AnswererError: 502, ModelError: 503, StoreError: 503}


class Refusal(BaseModel):
    detail: str


class Gate:
    """Refuses on the headers alone, so that a stranger's body is never read."""

    def __init__(self, app: ASGIApp, access: Access, body_bytes: int) -> None:
        self._app, self._access, self._body_bytes = app, access, body_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] == "http":
            try:
                self._check(Request(scope))
            except HTTPException as error:
                answer = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
        await answer(scope, receive, send)

    def _check(self, request: Request) -> None:
        self._access.check_origin(request)
        if request.scope["path"] not in _OPEN_PATHS:
            self._access.bound_user(request)
        if (size := int(request.headers.get("content-length", 0))) > self._body_bytes:
            raise HTTPException(
                413,
                f"The body has {size:,} bytes, and the limit is {self._body_bytes:,}. Split it, or raise --body-mb.",
            )


def explain_errors(app: FastAPI) -> None:
    @app.exception_handler(MemreattnError)
    async def refused(_request: Request, error: MemreattnError) -> JSONResponse:
        return JSONResponse({"detail": reported(error)}, _status(error))

    @app.exception_handler(RequestValidationError)
    async def malformed(_request: Request, error: RequestValidationError) -> JSONResponse:
        fault = error.errors()[0]
        if isinstance(fault["input"], bytes):
            return JSONResponse({"detail": "Send the body as JSON, with `Content-Type: application/json`."}, 415)
        where = ".".join(map(str, fault["loc"]))
        return JSONResponse({"detail": clean_text(f"{where:.200}: {fault['msg']}. See /openapi.json.")}, 422)


def reported(error: MemreattnError) -> str:
    """The text for the client. The log gets it too, if the fault is the server's."""
    if _status(error) >= 500:
        logging.getLogger("memreattn").error("%s", error)
    return clean_text(str(error))


def _status(error: MemreattnError) -> int:
    return next((status for kind, status in _SERVER_FAULTS.items() if isinstance(error, kind)), 400)
