"""A Label Studio server for one workspace, in an environment of its own."""

import json
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import requests

from curation.review.ports import LOOPBACK, require_free
from stokehold_core.errors import UserError

PACKAGE = "label-studio==1.23.2"
EMAIL = "you@stokehold.localhost"
START_TIMEOUT_S = 900  # the first start installs it
SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "LOCAL_FILES_SERVING_ENABLED": "false",
    "DISABLE_SIGNUP_WITHOUT_LINK": "true",
    "CORS_ALLOW_ALL_ORIGINS": "false",
    "ALLOWED_HOSTS": f"{LOOPBACK},localhost",
    "HOST": "",
    "DJANGO_DB": "sqlite",
    "DEBUG": "false",
}
# No setting stops the server from fetching tips from the web, so it may look up no host but this one.
LAUNCHER = f"""
import sys
def confine(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in (None, "localhost", "{LOOPBACK}"):
        raise OSError("Stokehold keeps Label Studio off the network")
sys.addaudithook(confine)
from label_studio.server import main
main()
"""


class Login(NamedTuple):
    url: str
    email: str
    password: str
    token: str


def login_file(folder: Path) -> Path:
    return folder / "login.json"


def read_login(folder: Path) -> Login | None:
    return Login(**json.loads(login_file(folder).read_bytes())) if login_file(folder).exists() else None


@contextmanager
def running(folder: Path, port: int) -> Iterator[subprocess.Popen]:
    """Its database, log and generated credentials are in `folder`, which only this user can read."""
    require_free(port)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    login = read_login(folder) or Login("", EMAIL, secrets.token_urlsafe(15), secrets.token_hex(20))
    login = login._replace(url=f"http://{LOOPBACK}:{port}")
    login_file(folder).touch(mode=0o600)
    login_file(folder).write_text(json.dumps(login._asdict(), indent=1), encoding="utf-8")
    account = {"USERNAME": login.email, "PASSWORD": login.password, "USER_TOKEN": login.token}
    inherited = {
        key: value for key, value in os.environ.items() if not key.startswith(("LABEL_STUDIO_", "PYTHONPATH"))
    }
    environment = (
        inherited | SETTINGS | {f"LABEL_STUDIO_{key}": value for key, value in (SETTINGS | account).items()}
    )
    command = [
        *(sys.executable, "-m", "uv", "tool", "run", "--python", sys.executable, "--from", PACKAGE),
        *("python", "-c", LAUNCHER, "start", "--no-browser", "--enable-legacy-api-token"),
        *("--internal-host", LOOPBACK, "--port", str(port), "--data-dir", str(folder)),
    ]
    log = folder / "server.log"
    with log.open("wb") as output:
        server = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + START_TIMEOUT_S
        while not _healthy(login.url):
            if server.poll() is not None or time.monotonic() > deadline:
                raise UserError(f"Label Studio did not start: see {log}")
            time.sleep(0.5)
        yield server
    finally:
        server.terminate()
        server.wait()


def _healthy(url: str) -> bool:
    with suppress(requests.RequestException), requests.Session() as session:
        session.trust_env = False
        return session.get(f"{url}/health", timeout=5).ok
    return False
