"""What the user typed for a camera, and a name for it that holds no password."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from stokehold_core.errors import UserError

MOST_INPUTS = 256
SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https")

_NAMED = re.compile(r"([\w-]+)=(.+)", re.DOTALL)
_URL = re.compile(r"([a-z][a-z0-9+.-]*)://([^/?#]*)(.*)", re.IGNORECASE | re.DOTALL)
_WEBCAM = re.compile(r"(?:/dev/video)?(\d{1,3})|/dev/v4l/.+")
# Cameras take passwords anywhere in their path and their query, so only these are shown of either.
_HARMLESS = re.compile(r"(?<=[/?&;_])(?:channel|subtype|stream|profile|camera)=\d{1,4}(?=$|[&;_.?])")


@dataclass(frozen=True)
class Address:
    """`kind` is "file", "webcam" or a URL's scheme. Only `name` may be shown."""

    name: str
    kind: str
    target: str = field(repr=False)
    certificate: Path | None = None  # trusted in place of the system's authorities

    @property
    def live(self) -> bool:
        return self.kind != "file"


def parse(inputs: Sequence[str | Path]) -> list[Address]:
    """Each is a file, a webcam's number or device, or a URL, with `NAME=` before it if wished."""
    if not 0 < len(inputs) <= MOST_INPUTS:
        raise UserError(f"give from 1 to {MOST_INPUTS} files or cameras, not {len(inputs)}")
    addresses, seen = [], Counter[str]()
    for number, text in enumerate(inputs, 1):
        address = _address(str(text).strip(), number)
        seen[address.name] += 1
        count = seen[address.name]
        addresses.append(replace(address, name=f"{address.name}#{count}") if count > 1 else address)
    return addresses


def _address(text: str, number: int) -> Address:
    if _is_file(text):
        return Address(text, "file", text)
    name = None
    if named := _NAMED.fullmatch(text):
        name, text = named.groups()
    if _is_file(text):
        return Address(name or text, "file", text)
    if webcam := _WEBCAM.fullmatch(text):
        return Address(name or (f"webcam{webcam[1]}" if webcam[1] else text), "webcam", webcam[1] or text)
    if not (url := _URL.fullmatch(text)):
        if not re.search("[:@=]", text):
            hint = "is a folder: name the videos in it" if Path(text).is_dir() else "does not exist"
            raise UserError(f"{text} {hint}")
        # It may be a mistyped URL with a password in it.
        raise UserError(f"input {number} is neither a file nor a URL such as rtsp://HOST/PATH")
    scheme, authority, rest = url[1].lower(), url[2], url[3]
    if scheme not in SCHEMES:
        raise UserError(f"input {number} must start with one of {', '.join(SCHEMES)}, and then ://")
    host = authority.rpartition("@")[2]
    if "@" in rest or not re.fullmatch(r"([\w.-]+|\[[\w:.%]+\])(:\d{1,5})?", host):
        raise UserError(
            f"the host of input {number} is unclear: in a password, write @ as %40, / as %2F, "
            "? as %3F and # as %23"
        )
    query = "&".join(_HARMLESS.findall(rest))
    shown = f"{scheme}://{host}{'?' if query else ''}{query}"
    return Address(name or shown, scheme, f"{scheme}://{authority}{rest}")


def _is_file(text: str) -> bool:
    try:
        return Path(text).is_file()
    except OSError:  # too long for a file's name
        return False
