"""The routes, put together."""

from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from memreattn.memory import Memory
from memreattn.servers.http import reranking, searching, storing
from memreattn.servers.http.access import Access
from memreattn.servers.http.refusals import Gate, Refusal, explain_errors
from memreattn.servers.http.service import Service

_USER = "/v1/users/{user:path}"  # A name may hold a slash. What follows it is always one segment, so none is ambiguous.


def create_app(memory: Memory, access: Access, *, queue: int, body_bytes: int) -> FastAPI:
    """Serves the users of `memory`'s store. `queue` bounds the requests that need a model, and apart, the others."""
    app = FastAPI(
        title="memreattn",
        version=version("memreattn"),
        generate_unique_id_function=_operation_id,
        responses={"4XX": {"model": Refusal}, "5XX": {"model": Refusal}},
        # These pages would run a third party's scripts with access to every memory.
        docs_url=None,
        redoc_url=None,
    )
    app.state.service = service = Service(memory, access, queue)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=body_bytes)  # For a body of unstated length.
    app.add_middleware(Gate, access=access, body_bytes=body_bytes)
    explain_errors(app)

    @app.get("/health")
    async def health() -> dict[str, str | int]:
        """That the server is up, and how many places of each queue are taken."""
        return {"status": "ok", "searches": service.model_queue.taken, "writes": service.store_queue.taken}

    # `Gate` checks the key. This tells OpenAPI of it.
    keyed = APIRouter(dependencies=[Depends(HTTPBearer(auto_error=False))] if access.keys else [])
    keyed.include_router(searching.router, prefix=_USER)
    keyed.include_router(storing.router, prefix=_USER)
    keyed.include_router(reranking.router)
    app.include_router(keyed)
    return app


def _operation_id(route: APIRoute) -> str:
    """The method's name in a generated client: `search`, `v2_rerank`."""
    return route.name if route.path.startswith(_USER) else route.path.strip("/").replace("/", "_")
