"""Posts events to a URL from a thread of its own, so that a dead receiver holds up nothing."""

import sys
import threading
from collections import deque
from typing import Any

import requests

from stokehold_core.errors import UserError

_TIMEOUT_S = 4.0
_PAUSES_S = (1.0, 2.0, 4.0, 8.0, 15.0, 30.0)  # before each new try; the last repeats
_MOST_WAITING = 1000
_LAST_WAIT_S = 5.0


class Webhook:
    """Events go in order, and wait for a receiver that is down. No message shows the URL, a secret."""

    def __init__(self, url: str) -> None:
        try:
            requests.Request("POST", url).prepare()
            usable = url.lower().startswith(("http://", "https://"))
        except (requests.RequestException, ValueError):
            usable = False
        if not usable:
            raise UserError("the webhook must be a URL that starts with http:// or https://")
        self._url, self._closing, self._failures = url, False, 0
        self._waiting: deque[dict[str, Any]] = deque()
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="webhook", daemon=True)

    def send(self, event: dict[str, Any]) -> None:
        with self._changed:
            if self._failures and event["event"] == "status":  # it would be stale when it came
                return
            if len(self._waiting) >= _MOST_WAITING:  # alarms are the last to go
                self._waiting.remove(min(self._waiting, key=lambda each: each["event"] == "alarm"))
            self._waiting.append(event)
            self._changed.notify()
        if self._thread.ident is None:
            self._thread.start()

    def close(self) -> None:
        """Give what is waiting a last chance."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        if self._thread.is_alive():
            self._thread.join(_LAST_WAIT_S)
        if self._waiting:
            print(f"warning: {len(self._waiting)} events never reached the webhook", file=sys.stderr)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing)
                if not self._waiting:
                    return
                event, last_try = self._waiting[0], self._closing
            settled = self._post(event)
            with self._changed:
                if settled:
                    self._failures = 0
                    if event in self._waiting:
                        self._waiting.remove(event)
                    continue
                if last_try:
                    return
                self._failures += 1
                pause_s = _PAUSES_S[min(self._failures, len(_PAUSES_S)) - 1]
                self._changed.wait_for(lambda: self._closing, pause_s)

    def _post(self, event: dict[str, Any]) -> bool:
        """False if it is worth trying again."""
        try:
            with requests.post(
                self._url, json=event, timeout=_TIMEOUT_S, allow_redirects=False, stream=True
            ) as answer:
                status = answer.status_code
        except (OSError, ValueError) as error:  # its own text holds the URL
            fault, settled = type(error).__name__, False
        else:
            if status < 300:
                return True
            # An event that the receiver rejects, or fails on again and again, must not block those behind it.
            passing = status in (408, 429, 502, 503, 504) or (status >= 500 and self._failures < 2)
            fault, settled = f"HTTP {status}", not passing
        if settled or not (self._failures or self._closing):
            outcome = f"it did not take the {event['event']} event" if settled else "trying again"
            print(f"warning: the webhook failed ({fault}); {outcome}", file=sys.stderr)
        return settled
