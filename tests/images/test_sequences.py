import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
from image_kit import number_shown, save_video

from napari_aam.images.decoders import video
from napari_aam.images.reading import ImageFile, close_sequences, frames_of, image_info, read_image

STACK = np.random.default_rng(0).integers(0, 4096, (6, 2, 20, 30), np.uint16)


@pytest.fixture(autouse=True)
def _closed():
    yield
    close_sequences()


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.mkv", "libx264"),
        ("a.mts", "libx264"),
        ("a.avi", "libx264"),
        ("b.avi", "mpeg4"),
        ("a.mpg", "mpeg2video"),
    ],
)
def test_any_frame_of_a_video_in_any_order(tmp_path, monkeypatch, name, codec):
    monkeypatch.setattr(video, "_CACHED_PIXELS", 0)
    frames = frames_of(save_video(tmp_path / name, codec))
    order = [*range(40), *range(39, -1, -1), *np.random.default_rng(0).permutation(40)]
    assert len(frames) == 40
    assert [number_shown(frames[number]) for number in order] == order


@pytest.mark.parametrize("step", [1, -1])
def test_reading_in_order_decodes_each_frame_once(tmp_path, monkeypatch, step):
    frames, starts, decode = (
        frames_of(save_video(tmp_path / "a.mp4", "mpeg4")),
        [],
        video.VideoDecoder._decode,
    )
    monkeypatch.setattr(video.VideoDecoder, "_decode", lambda self, at: starts.append(at) or decode(self, at))
    assert [number_shown(frame) for frame in frames[::step]] == list(range(40))[::step]
    assert len(starts) == (len(set(starts)) if step < 0 else 0) < 10


def test_frames_go_to_threads_and_processes(tmp_path):
    frames = pickle.loads(pickle.dumps(frames_of(save_video(tmp_path / "a.mp4", "libx264"))))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(number_shown, frames)) == list(range(40))


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"truncate": True}, {"byteorder": ">"}])
def test_frames_of_a_hyperstack_keep_their_channels(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", STACK, imagej=True, metadata={"axes": "TCYX"}, **options)
    frames = frames_of(tmp_path / "a.tif")
    assert (len(frames), image_info(frames[0]).channels) == (6, 2)
    np.testing.assert_array_equal(read_image(frames[4]), np.moveaxis(STACK[4], 0, 2), strict=True)
    np.testing.assert_array_equal(read_image(ImageFile(frames[3], channel=1)), STACK[3, 1])


def test_appended_pages_are_frames_and_a_changed_file_is_read_anew(tmp_path):
    path = tmp_path / "a.tif"
    for count, page in enumerate(STACK[:, 0], 1):
        tifffile.imwrite(path, page, append=True)
        assert image_info(path).frames == count
    np.testing.assert_array_equal(read_image(path, frame=5), STACK[5, 0])
    with pytest.raises(ValueError, match="no frame 6"):
        read_image(path, frame=6)
    with pytest.raises(ValueError, match="has 6 frames"):
        read_image(path)


def test_a_stack_that_takes_the_name_size_and_time_of_an_open_one_is_read_afresh(tmp_path):
    for name, stack in (("a.tif", STACK[:, 0]), ("b.tif", STACK[:, 1])):
        tifffile.imwrite(tmp_path / name, stack)
        os.utime(tmp_path / name, (1e9, 1e9))  # As files are that were unpacked together.
    assert (read_image(tmp_path / "a.tif", frame=1) == STACK[1, 0]).all()
    (tmp_path / "a.tif").rename(tmp_path / "c.tif")
    (tmp_path / "b.tif").rename(tmp_path / "a.tif")
    assert (read_image(tmp_path / "a.tif", frame=1) == STACK[1, 1]).all()
