"""The review servers listen on loopback only."""

import socket

from stokehold_core.errors import UserError

LOOPBACK = "127.0.0.1"


def require_free(port: int) -> None:
    """Left to themselves, FiftyOne would join whatever is there and Label Studio would pick another port."""
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        raise UserError(f"port {port} is taken or not allowed: choose another with --port") from None
