import ipaddress
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def shell():
    """Run a command as a user would. It must succeed unless `ok` is False, and then it must fail."""

    def run(folder, *command, ok=True, **options):
        done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True, **options)
        assert (done.returncode == 0) == ok, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def photographs():
    """A folder of unrelated pictures, in YOLO's format when they have a fire."""

    def make(folder, seed, fire, count=10):
        folder.mkdir()
        for number in range(count):
            pixels = np.random.default_rng([seed, number]).integers(0, 160, (12, 16, 3), np.uint8)
            if fire:
                pixels[3:9, 6:10] = (255, 170, 40)
                (folder / f"{number}.txt").write_text("0 0.5 0.5 0.25 0.5\n")
            Image.fromarray(pixels).resize((128, 96)).save(folder / f"{number}.jpg")
        return folder

    return make


class Trace:
    """Every system call that names an address, of a command and all that it starts."""

    ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"')
    # Without the test run's own switches, the product has to turn the calls home off itself.
    SWITCHES = re.compile("proxy|telemetry|analytics|do_not_track|no_albumentations|offline|^ci$", re.I)

    def __init__(self, log):
        self.log = log

    def of(self, *command):
        unset = [word for name in os.environ if self.SWITCHES.search(name) for word in ("-u", name)]
        calls = "trace=connect,bind,sendto,sendmsg,sendmmsg"
        return ["strace", "-f", "--seccomp-bpf", "-qq", "-e", calls, "-o", self.log, "env", *unset, *command]

    def offline(self, *command):
        """With no network at all, so that an attempt is seen but goes nowhere."""
        return ["unshare", "-Urn", *self.of(*command)]

    def beyond_loopback(self):
        """A look-up of a name counts, even if the resolver is local. So does listening everywhere."""
        return [
            line
            for line in self.log.read_text().splitlines()
            for port, host in self.ADDRESS.findall(line)
            if port == "53" or not ipaddress.ip_address(host).is_loopback
        ]


@pytest.fixture(scope="session")
def new_trace(tmp_path_factory):
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    return lambda: Trace(tmp_path_factory.mktemp("trace") / "calls")
