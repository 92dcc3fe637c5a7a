"""Videos that users bring: what they hold, and encoding them again so that all clips are alike."""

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
_OPENING = {"format_whitelist": "mov,matroska,avi", "protocol_whitelist": "file"}
# Before version 19, PyAV refuses a video whose tags are not UTF-8 unless it is told otherwise.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


class Video(NamedTuple):
    path: Path
    duration_s: float
    fps: float
    size: tuple[int, int]

    def digest(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def videos_in(sources: Iterable[Path]) -> list[Video]:
    paths = []
    for source in sources:
        inside = visible_files(source) if source.is_dir() else []
        found = [path for path in inside if path.suffix.lower() in SUFFIXES]
        if source.is_dir() and not found:
            raise InputError(f"{source}: there are no videos in it ({', '.join(SUFFIXES)}). Check the path.")
        paths += found or [source]
    return [probe(path) for path in paths]


def probe(path: Path) -> Video:
    check_size(path, LIMIT_MB)
    with _opened(path) as container:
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
    frames = islice(_fitted(source, size, fps), max(round(seconds * fps), 1))
    pictures = (np.ascontiguousarray(frame.to_ndarray(format="rgb24")) for frame in frames)
    if (first := next(pictures, None)) is None:
        raise InputError(f"{source}: no picture could be decoded. Export the video again.")
    write_mp4(out, chain([first], pictures), size, fps)


def _fitted(source: Path, size: tuple[int, int], fps: float) -> Iterator[av.VideoFrame]:
    width, height = size
    with _opened(source) as container:
        stream = container.streams.video[0]
        graph = av.filter.Graph()
        graph.link_nodes(
            graph.add_buffer(template=stream),
            graph.add("fps", str(fps)),
            graph.add("scale", f"{width}:{height}:force_original_aspect_ratio=decrease:force_divisible_by=2"),
            graph.add("pad", f"{width}:{height}:-1:-1"),
            graph.add("buffersink"),
        ).configure()
        for frame in chain(container.decode(stream), [None]):
            graph.vpush(frame)
            with suppress(BlockingIOError, EOFError):
                while True:
                    yield graph.vpull()


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    try:
        with av.open(str(path.resolve()), "r", container_options=_OPENING, **_ANY_TAGS) as container:
            if not container.streams.video:
                raise InputError(f"{path}: it holds no pictures. Give a video.")
            yield container
    except av.FFmpegError:
        raise InputError(
            f"{path}: this is not a whole MP4, MOV, MKV, WebM or AVI video. Export it again."
        ) from None
