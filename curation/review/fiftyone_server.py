"""FiftyOne's own server, with a header that stops its page from fetching fonts or anything else elsewhere."""

import os
import sys
from typing import Any

from curation.review.ports import LOOPBACK

_ONLY_FROM_HERE = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"


async def _confine(request: Any, call_next: Any) -> Any:
    response = await call_next(request)
    response.headers["Content-Security-Policy"] = _ONLY_FROM_HERE
    return response


def _serve(port: int) -> None:
    # As FiftyOne's own entry point does before it imports the package.
    os.environ.pop("FIFTYONE_DISABLE_SERVICES", None)
    os.environ["FIFTYONE_SERVER"] = "1"
    from fiftyone.server import main
    from starlette.middleware.base import BaseHTTPMiddleware

    main.app.add_middleware(BaseHTTPMiddleware, dispatch=_confine)
    main.start_server(port, LOOPBACK)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
