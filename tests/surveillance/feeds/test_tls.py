"""Cameras behind TLS, against real servers on loopback."""

import shutil
import socket
import ssl
import subprocess
from contextlib import ExitStack, closing

import av
import pytest

from stokehold import watching
from stokehold.benchmarks.rtsp_server import Cameras
from stokehold_core.errors import UserError
from surveillance.feeds import addresses, tls
from surveillance.settings import WatchSettings

pytestmark = pytest.mark.skipif(
    not (shutil.which("mediamtx") and shutil.which("openssl")),
    reason="needs mediamtx and openssl on the PATH",
)


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """Certificates, with their keys beside them as NAME.key."""
    folder = tmp_path_factory.mktemp("certificates")
    signed = "-CA authority.pem -CAkey authority.key -addext basicConstraints=CA:FALSE"
    for name, more in {
        "authority": "",
        "signed": f"{signed} -addext subjectAltName=IP:127.0.0.1",
        "misnamed": f"{signed} -addext subjectAltName=DNS:other.example",
        "self-signed": "",  # as cameras make their own, it does not name the address
    }.items():
        command = (
            f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} {more}"
        )
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*command.split(), *files], cwd=folder, check=True, capture_output=True)
    return lambda name: folder / f"{name}.pem"


@pytest.fixture
def serve(tmp_path, encode, scenes, motion_jpeg):
    """The rtsps, rtmps and https addresses of a camera with this certificate."""
    with ExitStack() as stack:

        def start(certificate):
            key, clip = certificate.with_suffix(".key"), encode(tmp_path / "a.mp4", scenes.clip(1))
            with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
                ports = [each.getsockname()[1] for each in (one, two)]
            secure = {
                **{"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{ports[0]}"},
                **{"rtmp": True, "rtmpEncryption": "strict", "rtmpsAddress": f"127.0.0.1:{ports[1]}"},
                **dict.fromkeys(("rtspServerKey", "rtmpServerKey"), str(key)),
                **dict.fromkeys(("rtspServerCert", "rtmpServerCert"), str(certificate)),
            }
            cameras = stack.enter_context(Cameras(tmp_path, {"live/a": clip}, secure))
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, key)
            return [
                f"rtsps=rtsps://crew:{cameras.password}@127.0.0.1:{ports[0]}/live/a",
                f"rtmps=rtmps://127.0.0.1:{ports[1]}/live/a?user=crew&pass={cameras.password}",
                f"https={motion_jpeg(lambda time_s: scenes.shot(), context)}/video",
            ]

        yield start


@pytest.fixture
def outcomes(orange, monkeypatch):
    """For each camera, whether it came online or was distrusted."""
    monkeypatch.setattr(watching, "detector", lambda *_: orange())

    def run(inputs, **options):
        found = {}
        with closing(watching.watch(*inputs, settings=WatchSettings(status_s=1), **options)) as events:
            while len(found) < len(inputs):
                event = next(events)
                assert event["time_s"] < 20, (event, found)
                if event["event"] == "online" or "not trusted" in event.get("reason", ""):
                    found[event["camera"]] = event.get("state", event["event"])
        return [found[name] for name in ("rtsps", "rtmps", "https")]

    return run


def test_a_self_signed_camera_connects_only_by_its_own_certificate(serve, pem, outcomes):
    inputs = serve(pem("self-signed"))
    assert outcomes(inputs) == ["offline"] * 3
    certificates = [pem("self-signed"), f"rtmps={pem('authority')}"]
    assert outcomes(inputs, certificates=certificates) == ["online", "offline", "online"]


def test_the_authorities_of_the_system_are_trusted(serve, pem, outcomes, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(pem("authority")))
    assert outcomes(serve(pem("signed"))) == ["online"] * 3


def test_an_authority_vouches_only_for_the_name_that_it_signed(serve, pem, outcomes):
    inputs = serve(pem("misnamed"))
    assert outcomes(inputs, certificates=pem("authority")) == ["offline"] * 3
    assert outcomes(inputs, certificates=pem("misnamed")) == ["online"] * 3


def test_ffmpeg_verifies_its_own_connection_too(serve, pem, outcomes):
    inputs = serve(pem("self-signed"))
    assert outcomes(inputs, certificates=pem("self-signed")) == ["online"] * 3
    for address in tls.trusting(addresses.parse(inputs), [pem("self-signed")]):
        options = tls.options(address, 5) | {"ca_file": str(pem("authority"))}
        with pytest.raises(av.FFmpegError):
            av.open(address.target, container_options=options, timeout=5)


@pytest.mark.parametrize("typed", ["{gone}", "fore={pem}", "{key}"])
def test_a_certificate_that_cannot_be_used_is_refused(pem, typed):
    files = {"gone": pem("gone"), "pem": pem("signed"), "key": pem("signed").with_suffix(".key")}
    with pytest.raises(UserError, match="certificate 1"):
        tls.trusting(addresses.parse(["aft=rtsps://127.0.0.1/a"]), [typed.format(**files)])
