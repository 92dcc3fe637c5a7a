"""Encoding frames into a file one at a time, so that memory does not grow with the length of a clip."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from PIL import Image

# x264's output depends on its number of threads, so that is the same on every machine.
# B-frames would take a third longer, and make these pictures no smaller.
_X264 = {"preset": "superfast", "crf": "23", "bf": "0", "threads": "2", "thread_type": "frame"}
_BT709 = 1
_GIF_COLOURS = 128


def write_mp4(path: Path, frames: Iterable[np.ndarray], size: tuple[int, int], fps: float) -> None:
    """H.264 in yuv420p with its index at the front, which every browser plays. It has no tags or dates."""
    options = {"movflags": "+faststart", "fflags": "+bitexact"}
    with _container(path, "mp4", options) as container:
        stream = container.add_stream("libx264", rate=_rate(fps), options=_X264)
        codec = stream.codec_context
        codec.width, codec.height = size
        codec.pix_fmt = "yuv420p"
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range = ColorRange.MPEG
        codec.gop_size = max(round(2 * fps), 1)
        converter = VideoReformatter()
        for number, picture in enumerate(frames):
            frame = converter.reformat(
                av.VideoFrame.from_numpy_buffer(picture, "rgb24"),
                format="yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
            )
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def write_gif(
    path: Path, frames: Iterable[np.ndarray], size: tuple[int, int], fps: float, samples: Sequence[np.ndarray]
) -> None:
    """A looping GIF. All frames share the palette of `samples`, so that colours do not flicker."""
    palette = Image.fromarray(np.vstack(samples)).quantize(_GIF_COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=3)
    colours = np.reshape(palette.getpalette() or [], (-1, 3))
    argb = np.zeros((256, 4), np.uint8)
    argb[: len(colours), 0] = 255
    argb[: len(colours), 1:] = colours
    with _container(path, "gif") as container:
        stream = container.add_stream("gif", rate=_rate(fps))
        codec = stream.codec_context
        codec.width, codec.height = size
        codec.pix_fmt = "pal8"
        for number, picture in enumerate(frames):
            indices = np.asarray(Image.fromarray(picture).quantize(palette=palette, dither=Image.Dither.NONE))
            frame = av.VideoFrame.from_ndarray((indices, argb), "pal8")  # type: ignore[arg-type]
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _container(path: Path, kind: str, options: dict[str, str] | None = None) -> OutputContainer:
    # FFmpeg opens the file itself. Through a Python file, a full disk or a Ctrl-C becomes an unclear error.
    path.touch()
    return av.open(f"file:{path}", "w", kind, container_options=options)


def _rate(fps: float) -> Fraction:
    return Fraction(fps).limit_denominator(1001)
