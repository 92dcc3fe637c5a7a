"""Reading ready-made videos, and encoding them again so that all of a study's clips are alike."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer

from vrena_env.recording.loading import visible_files
from vrena_env.storage.documents import check_size
from vrena_env.storage.errors import InputError
from vrena_evaluation.filming.encoding import write_mp4

SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi")
LIMIT_MB = 4096
# Only formats that hold their own pictures. A playlist would have the decoder open other files or addresses.
_SAFE_FORMATS = {"format_whitelist": "mov,matroska,avi", "protocol_whitelist": "file"}
# Before version 19, PyAV refuses a video whose tags are not UTF-8 unless it is told otherwise.
_IGNORE_BAD_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
)


class Video(NamedTuple):
    """A video file, and what `probe` found out about it."""

    path: Path
    duration_s: float
    fps: float
    size: tuple[int, int]

    def digest(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def videos_in(sources: Iterable[Path]) -> list[Video]:
    """The videos among files and folders."""
    paths = []
    for source in sources:
        if not source.is_dir():
            paths.append(source)
            continue
        found = [path for path in visible_files(source) if path.suffix.lower() in SUFFIXES]
        if not found:
            raise InputError(f"{source}: there are no videos in it ({', '.join(SUFFIXES)}). Check the path.")
        paths += found
    return [probe(path) for path in paths]


def probe(path: Path) -> Video:
    """Read a video's length, frame rate and size, without decoding it."""
    check_size(path, LIMIT_MB)
    with _open_video(path) as container:
        stream = container.streams.video[0]
        fps = float(stream.average_rate or stream.guessed_rate or 30)
        # The packets give the length, since a screen recorder often leaves it out of the header.
        times = [
            float(packet.pts * packet.time_base)
            for packet in container.demux(stream)
            if packet.pts is not None
        ]
        duration_s = max(times) - min(times) + 1 / fps if times else 0.0
        return Video(path, duration_s, fps, (stream.codec_context.width, stream.codec_context.height))


def encode_again(source: Path, out: Path, *, seconds: float, size: tuple[int, int], fps: float) -> None:
    """Write the first `seconds` as a filmed clip is written. Only pixels carry over: no sound and no tags."""
    frames = islice(_resampled_frames(source, size, fps), max(round(seconds * fps), 1))
    pictures = (np.ascontiguousarray(frame.to_ndarray(format="rgb24")) for frame in frames)
    if (first := next(pictures, None)) is None:
        raise InputError(f"{source}: no picture could be decoded. Export the video again.")
    write_mp4(out, chain([first], pictures), size, fps)


def _resampled_frames(source: Path, size: tuple[int, int], fps: float) -> Iterator[av.VideoFrame]:
    """The video's frames at the rate `fps`, scaled to fit `size` and padded with black."""
    width, height = size
    with _open_video(source) as container:
        stream = container.streams.video[0]
        graph = av.filter.Graph()
        graph.link_nodes(
            graph.add_buffer(template=stream),
            graph.add("fps", str(fps)),
            graph.add("scale", f"{width}:{height}:force_original_aspect_ratio=decrease:force_divisible_by=2"),
            graph.add("pad", f"{width}:{height}:-1:-1"),
            graph.add("buffersink"),
        ).configure()
        for frame in chain(container.decode(stream), [None]):  # None flushes the filters.
            graph.vpush(frame)
            with suppress(BlockingIOError, EOFError):
                while True:
                    yield graph.vpull()


@contextmanager
def _open_video(path: Path) -> Iterator[InputContainer]:
    try:
        with av.open(
            str(path.resolve()), "r", container_options=_SAFE_FORMATS, **_IGNORE_BAD_TAGS
        ) as container:
            if not container.streams.video:
                raise InputError(f"{path}: it holds no pictures. Give a video.")
            yield container
    except av.FFmpegError:
        raise InputError(
            f"{path}: this is not a whole MP4, MOV, MKV, WebM or AVI video. Export it again."
        ) from None
