"""Frames of a video by number, exactly, and without decoding twice when they are read in order."""

from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path

from napari_aam.core.arrays import Array
from napari_aam.images.info import ImageInfo

try:
    import av
    from av.video.reformatter import VideoReformatter
except ImportError as error:
    raise ImportError('video needs av: pip install "napari-aam[video]"') from error

# Frames passed on the way to one are kept, so that going backwards costs little more than forwards.
_KEPT_PIXELS = 64_000_000


class Video:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._open() as container:
            if not container.streams.video:
                raise ValueError("it holds no pictures")
            stream = container.streams.video[0]
            # The count in the header is often absent or wrong, and the frame rate may vary.
            packets = [(p.pts, p.is_keyframe) for p in container.demux(stream) if p.size and not p.is_discard]
            codec = stream.codec_context
            self.info = ImageInfo((codec.height, codec.width), 3, frames=len(packets))
            # AVI numbers frames in the order of decoding, which need not be that of showing.
            shuffled = container.format.name == "avi" and codec.has_b_frames
        if not packets:
            raise ValueError("it holds no frames")
        self._times = sorted({time for time, _ in packets if time is not None})
        if shuffled or len(self._times) != len(packets):
            self._times = []  # With no times to go by, frames are counted from the start.
        self._numbers = {time: number for number, time in enumerate(self._times)}
        keys = {self._numbers.get(time or 0, 0) for time, key in packets if key}
        self._keys = sorted({0, *keys})
        self._kept: dict[int, av.VideoFrame] = {}
        self._container = self._open()
        self._frames = self._decode(0)
        self._at = -1
        self._converter = VideoReformatter()

    def read(self, frame: int) -> Array:
        if frame not in self._kept:
            key = bisect_right(self._keys, frame) - 1
            # Some containers land late when seeking, so an earlier key frame is tried next.
            starts = [self._keys[key], self._keys[max(key - 1, 0)], 0]
            if not (self._keys[key] - 1 <= self._at < frame and self._reach(frame)):
                for start in dict.fromkeys(starts):
                    self._frames, self._at = self._decode(start), start - 1
                    if self._reach(frame):
                        break
                else:
                    raise ValueError("that frame is damaged")
        rows, columns = self.info.size
        kept = self._kept[frame]
        picture = self._converter.reformat(kept, columns, rows, "rgb24")
        return picture.to_ndarray().copy() if picture is kept else picture.to_ndarray()

    def close(self) -> None:
        self._container.close()

    def _open(self) -> "av.container.InputContainer":
        # A playlist that is named like a video must not reach the network.
        return av.open(f"file:{self._path}", options={"protocol_whitelist": "file"})

    def _decode(self, start: int) -> Iterator[tuple[int, av.VideoFrame]]:
        if start:
            self._container.seek(self._times[start], stream=self._container.streams.video[0])
        else:
            self._container.close()
            self._container = self._open()
        for count, picture in enumerate(self._container.decode(video=0)):
            number = self._numbers.get(picture.pts or 0) if self._times else count
            if number is not None:
                yield number, picture

    def _reach(self, frame: int) -> bool:
        room = max(2, min(300, _KEPT_PIXELS // (self.info.size[0] * self.info.size[1])))
        # Fresh memory is slow, so little is kept while frames are asked for one after another.
        room = min(room, 8) if frame == self._at + 1 else room
        for number, picture in self._frames:
            self._at = number
            self._kept.pop(self._at, None)
            self._kept[self._at] = picture
            while len(self._kept) > room:
                del self._kept[next(iter(self._kept))]
            if self._at >= frame:
                break
        return frame in self._kept
