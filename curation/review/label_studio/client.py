"""label-studio-sdk's client for one server, with its failures as one-line errors."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from json import JSONDecodeError
from pathlib import PurePosixPath
from urllib.parse import SplitResult, urlsplit

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError

from stokehold_core.errors import UserError

TIMEOUT = httpx.Timeout(600, connect=10)


class Connection:
    """`token` is a legacy token or a personal access token. `remedy` says what to do if nothing answers."""

    def __init__(self, url: str, token: str, remedy: str) -> None:
        address = _address(url)
        self.prefix = address.path.partition("/projects")[0].rstrip("/")
        self.url = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{self.prefix}"
        self.token, self.remedy = token.strip(), remedy
        # httpx would quote, in its error, a header that it cannot send.
        if not re.fullmatch(r"[\w.-]+", self.token, re.ASCII):
            raise UserError("that is not a Label Studio token: copy it again from Account & Settings")
        proxied = address.hostname not in ("127.0.0.1", "localhost", "::1")
        self.http = httpx.Client(timeout=TIMEOUT, follow_redirects=True, trust_env=proxied)

    @cached_property
    def client(self) -> LabelStudio:
        """Use it under `user_errors`. It never retries, since a repeated import would double the tasks."""
        return LabelStudio(base_url=self.url, api_key=self.token, httpx_client=self.http, max_retries=0)

    @contextmanager
    def user_errors(self) -> Iterator[None]:
        stranger = f"{self.url} does not answer as Label Studio does: {self.remedy}"
        try:
            yield
        except ApiError as error:
            if error.status_code in (401, 403):
                raise UserError(
                    f"{self.url} refused the token: copy a current one from its Account & Settings page"
                ) from None
            if isinstance(error.body, str):
                raise UserError(f"{stranger} (status {error.status_code})") from None
            body = error.body if isinstance(error.body, dict) else {"detail": error.body}
            answer = repr(body.get("validation_errors") or body.get("detail")).replace(self.token, "TOKEN")
            raise UserError(f"Label Studio refused a request ({error.status_code}): {answer:.300}") from None
        except JSONDecodeError:
            raise UserError(stranger) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise UserError(f"no answer from {self.url} ({type(error).__name__}): {self.remedy}") from None

    def upload(self, project: int, files: Mapping[str, bytes]) -> dict[str, str]:
        """The address of each file, by its name. The SDK has no call for this, so it only signs it."""
        response = self.http.post(
            f"{self.url}/api/projects/{project}/import",
            params={"commit_to_project": False},
            files={name: (name, content) for name, content in files.items()},
            headers=self.client.get_auth_headers(),
        )
        if not response.is_success:
            is_json = "json" in response.headers.get("content-type", "")
            body = response.json() if is_json else {"detail": response.reason_phrase}
            raise ApiError(status_code=response.status_code, body=body)
        uploads = self.client.files.list(project, ids=str(response.json()["file_upload_ids"]))
        # The server puts a random prefix and a hyphen before each name.
        return {
            PurePosixPath(each.file).name.partition("-")[2]: f"{self.prefix}/data/{each.file}"
            for each in uploads
        }


def _address(url: str) -> SplitResult:
    with suppress(ValueError):  # raised for a port out of range, too
        address = urlsplit(url.strip())
        if address.scheme in ("http", "https") and address.hostname and address.port != 0:
            return address
    raise UserError("Label Studio's address must be like http://HOST:PORT or https://HOST")
