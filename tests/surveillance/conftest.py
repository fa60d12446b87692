import io
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest
from PIL import Image

from surveillance.feeds import addresses
from surveillance.settings import WatchSettings
from surveillance.watching import watch
from training.inference.detections import Detections


class Orange:
    """A detector that is fooled by anything orange: it boxes each such blob."""

    def __init__(self, label="fire"):
        self.thresholds = {label: 0.5}

    def __call__(self, image):
        mask = (image[..., 0] > 170) & (image[..., 0].astype(int) - image[..., 2] > 90)
        stats = cv2.connectedComponentsWithStats(cv2.dilate(mask.view(np.uint8), np.ones((5, 5))))[2][1:]
        boxes = np.column_stack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]).astype(float)
        return Detections(boxes, np.full(len(boxes), 0.8), np.zeros(len(boxes), int))


class Scenes:
    """Pictures of 240 by 160 pixels at any time, with a sensor's noise."""

    ORANGE = (255, 150, 30)

    def __init__(self):
        self.rng = np.random.default_rng(0)
        blocks = self.rng.integers(30, 120, (16, 24, 1), np.uint8).repeat(3, 2)
        self.wall = cv2.resize(blocks, (240, 160), interpolation=cv2.INTER_NEAREST)

    def shot(self, *painters, time_s=0.0):
        image = self.wall.copy()
        for paint in painters:
            paint(image, time_s)
        image = cv2.GaussianBlur(image, (0, 0), 0.8) + self.rng.normal(0, 3, (160, 240, 1))
        return np.clip(image, 0, 255).astype(np.uint8)

    def clip(self, seconds, *painters, fps=10):
        return [self.shot(*painters, time_s=number / fps) for number in range(round(seconds * fps))]

    def flame(self, x=120, start_s=0.0, end_s=np.inf, size=lambda time_s: 1.0):
        def paint(image, time_s):
            if start_s <= time_s < end_s:
                tongues = np.column_stack([np.linspace(-11, 11, 7), -self.rng.uniform(12, 40, 7)])
                tongues[:, 0] += self.rng.normal(0, 2, 7)
                outline = np.vstack([(-12, 0), tongues, (12, 0)]) * size(time_s) + (x, 130)
                cv2.fillPoly(image, [outline.astype(np.int32)], self.ORANGE)

        return paint

    def lamp(self, image, time_s):
        cv2.circle(image, (60, 50), 12, self.ORANGE, -1)

    def stuttering_lamp(self, image, time_s):
        cv2.circle(image, (60, 50), 12, (self.rng.uniform(175, 255), 120, 30), -1)

    def flashing_lamp(self, image, time_s):
        if time_s * 1.7 % 1 < 0.6:
            self.lamp(image, time_s)

    def beacon(self, image, time_s):
        offset = np.indices((160, 240)) - np.array((50, 60))[:, None, None]
        beam = np.maximum(np.cos(np.arctan2(*offset) - 2 * np.pi * 1.3 * time_s), 0) ** 2
        light = (0.3 + beam) * np.exp(-np.hypot(*offset) / 20) * 2
        image[:] = np.clip(image + light[..., None] * self.ORANGE, 0, 255)

    def neon(self, image, time_s):
        """Chasing bulbs round a star that comes and goes."""
        for bulb in range(12):
            if (bulb + int(time_s * 7)) % 3:
                angle = bulb * np.pi / 6
                cv2.circle(
                    image, (int(60 + 14 * np.cos(angle)), int(50 + 14 * np.sin(angle))), 3, self.ORANGE, -1
                )
        cv2.drawMarker(image, (60, 50), self.ORANGE, cv2.MARKER_STAR, 10 if time_s % 1.1 < 0.5 else 20, 2)

    def walker(self, image, time_s):
        x, step = int(20 + 25 * time_s), int(9 * np.sin(6 * time_s))
        for foot in (x - step, x + step):
            cv2.line(image, (x, 100), (foot, 130), self.ORANGE, 6)
        cv2.line(image, (x, 100), (x, 72), self.ORANGE, 13)

    def torches(self, image, time_s):
        for start in (20, 31, 39):
            cv2.circle(image, (int(start + 9 * time_s), 60 + start % 4), 3, self.ORANGE, -1)

    def sparks(self, image, time_s):
        for x, y in self.rng.uniform((50, 115), (190, 158), (8, 2)).astype(int).tolist():
            cv2.line(image, (x, y), (x + 2, y + 3), (255, 230, 190), 2)

    def shake(self, image, time_s):
        held = cv2.getRotationMatrix2D((120, 80), self.rng.normal(0, 0.7), 1.1)
        held[:, 2] += self.rng.normal(0, 2, 2) + 8 * np.sin(time_s)
        image[:] = cv2.warpAffine(image, held, (240, 160), borderMode=cv2.BORDER_REFLECT)


@pytest.fixture
def scenes():
    return Scenes()


@pytest.fixture(scope="session")
def orange():
    return Orange


@pytest.fixture
def events(orange):
    def run(*paths, snapshot=None, detector=None, **settings):
        return list(
            watch(addresses.parse(paths), detector or orange(), WatchSettings(**settings), None, snapshot)
        )

    return run


@pytest.fixture
def motion_jpeg():
    """Serves `picture(seconds since the request)` on loopback for ever, and gives the server's address."""
    servers = []

    def serve(picture, tls=None):
        class Camera(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                started = time.monotonic()
                with suppress(OSError):
                    while True:
                        Image.fromarray(picture(time.monotonic() - started)).save(
                            jpeg := io.BytesIO(), "JPEG"
                        )
                        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
                        self.wfile.write(head.encode() + jpeg.getvalue() + b"\r\n")
                        time.sleep(0.15)

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Camera))
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        return f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()
