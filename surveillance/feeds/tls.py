"""Verifying a camera's certificate. PyAV's FFmpeg looks for authorities only where Red Hat keeps them."""

import socket
import ssl
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from requests.utils import DEFAULT_CA_BUNDLE_PATH

from stokehold_core.errors import UserError
from surveillance.feeds.addresses import Address

_PORTS = {"rtsps": 322, "rtmps": 443, "https": 443}


def trusting(addresses: Sequence[Address], certificates: Sequence[str | Path]) -> list[Address]:
    """Each is `[CAMERA=]FILE`, in PEM. One for a named camera comes before one for all."""
    names, files = [address.name for address in addresses], dict[str, Path]()
    for text in map(str, certificates):
        camera = max((name for name in names if text.startswith(f"{name}=")), key=len, default="")
        if camera in files:
            raise UserError(f"{camera or 'every camera'} is given two certificates: write NAME=FILE for each")
        files[camera] = Path(text.removeprefix(f"{camera}=")).expanduser().absolute()
        try:
            _context(str(files[camera]))
        except OSError:
            raise UserError(
                f"certificate {len(files)} must be FILE or NAME=FILE, in PEM. The names: {', '.join(names)}"
            ) from None
    return [replace(each, certificate=files.get(each.name, files.get(""))) for each in addresses]


def options(address: Address, timeout_s: float) -> dict[str, str]:
    """FFmpeg's. A camera that is not trusted is a `UserError`."""
    if address.kind not in _PORTS:
        return {}
    trusted = str(address.certificate or ssl.get_default_verify_paths().cafile or DEFAULT_CA_BUNDLE_PATH)
    verified = {"tls_verify": "1", "ca_file": trusted}
    # FFmpeg verifies its own connection, but does not say why one fails. This one sends no password.
    try:
        if address.certificate and (name := _pinned_name(address, trusted, timeout_s)):
            return verified | {"verifyhost": name}
        _handshake(address, _context(trusted), timeout_s)
    except ssl.SSLCertVerificationError as error:
        raise UserError(
            f"its certificate is not trusted ({error.verify_message.rstrip('.')}): see --certificate"
        ) from None
    except OSError:  # FFmpeg may yet connect, with an older cipher or through a proxy
        pass
    return verified


def _pinned_name(address: Address, trusted: str, timeout_s: float) -> str | None:
    """What a camera's certificate calls it, if that very one is trusted. It is seldom its address."""
    context = _context(trusted)
    context.check_hostname = False
    shown, fields = _handshake(address, context, timeout_s)
    if "".join(ssl.DER_cert_to_PEM_cert(shown).split()) not in "".join(
        Path(trusted).read_text("latin-1").split()
    ):
        return None
    names = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    names += [name for part in fields["subject"] for kind, name in part if kind == "commonName"]
    return next(iter(names), None)


def _handshake(address: Address, context: ssl.SSLContext, timeout_s: float) -> tuple[bytes, dict[str, Any]]:
    """The camera's certificate, as it is and parsed."""
    url = urlsplit(address.target)
    with (
        socket.create_connection((url.hostname, url.port or _PORTS[address.kind]), timeout_s) as plain,
        context.wrap_socket(plain, server_hostname=url.hostname) as secure,
    ):
        return secure.getpeercert(True) or b"", secure.getpeercert() or {}


def _context(trusted: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # a camera's own certificate may have an issuer
    context.load_verify_locations(trusted)
    return context
