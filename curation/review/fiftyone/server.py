"""FiftyOne's own server, run in this process so that an edit is saved before it is answered.

Importing this imports FiftyOne, so `SyncedDataset` must have set it up first.
"""

import asyncio
import socket
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from fiftyone.server.app import app
from fiftyone.server.events import set_port
from hypercorn.asyncio import serve
from hypercorn.config import Config
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.responses import JSONResponse

from curation.review.fiftyone.messages import NOT_SAVED, Message
from curation.review.fiftyone.operators import Session
from curation.review.fiftyone.sync import SyncedDataset
from curation.review.ports import LOOPBACK, require_free
from stokehold_core.errors import UserError

ONLY_FROM_HERE = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
SAVE_EVERY_S = 2  # for the edits of FiftyOne's own operators


class AppServer:
    """Serves from a thread for as long as it is entered. Only that thread may use `synced` meanwhile."""

    def __init__(self, synced: SyncedDataset, port: int) -> None:
        Session.synced, self.synced, self.port = synced, synced, port
        self.url = f"http://{LOOPBACK}:{port}/datasets/{synced.dataset.slug}"
        self._loop, self._stop, self._fault = asyncio.new_event_loop(), asyncio.Event(), ""
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> "AppServer":
        require_free(self.port)
        self._socket = socket.create_server((LOOPBACK, self.port))
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        self._save_edits()

    def wait(self) -> None:
        # Not `join`: one that Ctrl-C has broken off cannot be relied on again.
        while self._thread.is_alive():
            time.sleep(SAVE_EVERY_S)
        raise UserError("FiftyOne's server stopped. Decisions that were confirmed are saved")

    def between_requests(self, work: Callable[[], Sequence[Message]]) -> None:
        self._loop.call_soon_threadsafe(lambda: Session.broadcast(work()))

    def _run(self) -> None:
        config = Config()
        config.bind, config.errorlog = [f"fd://{self._socket.detach()}"], None
        set_port(self.port)
        app.add_middleware(BaseHTTPMiddleware, dispatch=self._after_request)
        self._loop.call_soon(self._keep_saving)
        self._loop.run_until_complete(self._serve_until_stopped(config))

    async def _serve_until_stopped(self, config: Config) -> None:
        """Asked to stop, the server would wait for every open page to close. So it is cut off."""
        serving = asyncio.create_task(serve(app, config, shutdown_trigger=asyncio.Event().wait))
        await asyncio.wait([serving, asyncio.create_task(self._stop.wait())], return_when="FIRST_COMPLETED")
        if serving.done():
            serving.result()
        self._loop.set_exception_handler(lambda *_: None)
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.wait(others, timeout=SAVE_EVERY_S)

    async def _after_request(self, request: Any, call_next: Any) -> Any:
        response = await call_next(request)
        tagged = request.url.path == "/tag" and response.status_code == 200
        if tagged or request.method in ("PATCH", "DELETE"):
            self._save_edits()
        if tagged:  # FiftyOne's answer has the open image from before the tag was saved
            response = JSONResponse({"samples": []})
        # Or the page would fetch fonts from elsewhere.
        response.headers["Content-Security-Policy"] = ONLY_FROM_HERE
        return response

    def _keep_saving(self) -> None:
        self._loop.call_later(SAVE_EVERY_S, self._keep_saving)
        self._save_edits()

    def _save_edits(self) -> None:
        try:
            Session.broadcast(self.synced.save_edits())
            self._fault = ""
        except UserError as error:  # the file is in the middle of a merge, say
            if str(error) != self._fault:
                Session.broadcast(
                    [Message(NOT_SAVED, "", f"{error}. The edit is saved once that is mended.")]
                )
            self._fault = str(error)
