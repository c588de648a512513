"""Reviews over HTTP, and the Review tab, which is a client of those routes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anyio.to_thread import run_sync
from fastapi import APIRouter, FastAPI

from fovea.web.reviews import api, lists, tab
from fovea.web.reviews.runs import Runs
from fovea.web.service import Service


def routes(service: Service) -> APIRouter:
    runs = Runs()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await run_sync(runs.stop_all)

    router = APIRouter(prefix="/api", lifespan=lifespan)
    router.include_router(api.routes(service, runs))
    router.include_router(lists.routes(service))
    router.include_router(tab.routes(service, runs))
    return router
