from fractions import Fraction

import av
import pytest


@pytest.fixture(scope="session")
def encode():
    def write(path, pictures, fps=10, codec="libx264", times=None, **options):
        """`times` are seconds, for a variable frame rate."""
        pictures = list(pictures)
        with av.open(str(path), "w", container_options=options) as video:
            height, width = pictures[0].shape[:2]
            track = video.add_stream(codec, fps, width=width, height=height, gop_size=fps, thread_count=1)
            if codec == "libx264":
                track.codec_context.options = {"preset": "veryfast", "crf": "20", "bf": "0"}
            if times:
                track.codec_context.time_base = Fraction(1, 1000)
            for number, picture in enumerate(pictures):
                frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
                if times:
                    frame.pts, frame.time_base = round(times[number] * 1000), Fraction(1, 1000)
                video.mux(track.encode(frame))
            video.mux(track.encode())
        return path

    return write
