"""One detector on several feeds, as a stream of events."""

import threading
import time
from collections import deque
from collections.abc import Generator, Mapping, Sequence

from surveillance.camera import DetectorLike, Event, Snapshot, WatchedCamera
from surveillance.feeds.addresses import Address
from surveillance.feeds.feed import Feed
from surveillance.settings import WatchSettings
from surveillance.zones import Zones


def watch(
    addresses: Sequence[Address],
    detector: DetectorLike,
    settings: WatchSettings,
    zones: Mapping[str, Zones] | None = None,
    snapshot: Snapshot | None = None,
) -> Generator[Event, None, None]:
    """Until every file has ended; with a camera, until the caller stops."""
    changed = threading.Condition()
    feeds = [Feed(address, settings, changed) for address in addresses]
    cameras = deque(
        WatchedCamera(feed, detector, (zones or {}).get(feed.address.name), snapshot) for feed in feeds
    )
    try:
        for feed in feeds:
            feed.start()
        while cameras:
            with changed:
                changed.wait_for(lambda: any(camera.feed.ready for camera in cameras), timeout=0.25)
                camera = next((camera for camera in cameras if camera.feed.ready), None)
                items = camera.feed.take() if camera else []
            if camera:
                for item in items:
                    yield from camera.handle(item)
                cameras.remove(camera)
                if (
                    not camera.ended
                ):  # to the back of the line, so that a busy machine slows every camera alike
                    cameras.append(camera)
            for camera in cameras:
                yield from camera.check()
    finally:
        for feed in feeds:
            feed.stop()
        deadline = time.monotonic() + 2
        for feed in filter(Feed.is_alive, feeds):
            feed.join(max(0, deadline - time.monotonic()))
