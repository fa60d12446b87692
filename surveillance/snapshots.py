"""The picture that goes with an alarm."""

import re
import sys
from datetime import datetime
from itertools import count
from pathlib import Path

from curation.media.frames import Frame
from surveillance.camera import Event
from surveillance.feeds.feed import describe
from training.detect.drawing import annotated, write_picture


def save_snapshot(folder: Path, frame: Frame, event: Event) -> str | None:
    """A JPEG at the camera's own size, under a name that no other file has."""
    camera = re.sub(r"[^\w]+", "-", event["camera"])[-50:].strip("-")
    stem = f"{datetime.fromisoformat(event['time']):%Y%m%dT%H%M%SZ}-{camera}-{frame.time_s:.1f}s"
    paths = (folder / f"{stem}{f'-{number}' if number > 1 else ''}.jpg" for number in count(1))
    try:
        path = next(path for path in paths if not path.exists())
        write_picture(path, annotated(frame.rgb(), [event]))
    except Exception as error:  # nothing, be it a full disk, may cost the alarm
        print(f"warning: no snapshot could be saved in {folder}: {describe(error)}", file=sys.stderr)
        return None
    return str(path.absolute())
