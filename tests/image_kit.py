"""Small image files of many kinds."""

from fractions import Fraction

import av
import numpy as np
import pytest
import tifffile
from PIL import Image
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, SecondaryCaptureImageStorage

from napari_aam.images.orientation import upright_pixels
from napari_aam.images.reading import read_image


def save_dicom(path, pixels, kind="MONOCHROME2", **tags):
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    data.SOPClassUID = SecondaryCaptureImageStorage
    data.set_pixel_data(pixels, kind, 12)
    data.update(tags)
    data.save_as(path, enforce_file_format=True)


def save_turned(path, upright, tag):
    """A photograph that looks like `upright` once its EXIF orientation `tag` is applied."""
    exif = Image.Exif()
    exif[274] = tag
    Image.fromarray(upright_pixels(upright, {6: 8, 8: 6}.get(tag, tag))).save(path, exif=exif)
    return path


def set_rotation(stream, degrees, mirror=False):
    if not hasattr(stream, "set_display_rotation"):
        pytest.skip("this PyAV reads a video's rotation, but cannot write it")
    stream.set_display_rotation(degrees, hflip=bool(mirror))


def save_video(path, codec, degrees=0, mirror=False, pixel_width=1, cut=0):
    """Forty frames, in which a bar moves two pixels a frame. The first `cut` packets are left out."""
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 25, options={"g": "8", "bf": "2"}, width=96, height=48)
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_width)
        if degrees or mirror:
            set_rotation(stream, degrees, mirror)
        packets = []
        for number in range(40):
            pixels = np.zeros((48, 96, 3), np.uint8)
            pixels[:, 2 * number : 2 * number + 2] = 255
            packets += stream.encode(av.VideoFrame.from_ndarray(pixels))
        container.mux([*packets, *stream.encode()][cut:])
    return path


def number_shown(frame):
    return int(read_image(frame).mean(axis=(0, 2)).argmax()) // 2


def save_split_ome(folder):
    """One series in two files. Its four frames are filled with 1 to 4."""
    parts = "".join(
        f'<TiffData FirstT="{2 * part}" IFD="0" PlaneCount="2">'
        f'<UUID FileName="{part}.ome.tif">urn:uuid:{part}</UUID></TiffData>'
        for part in range(2)
    )
    for part in range(2):
        description = (
            f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{part}">'
            '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="uint8" '
            'SizeX="30" SizeY="20" SizeC="1" SizeZ="1" SizeT="4">'
            f'<Channel ID="Channel:0" SamplesPerPixel="1"/>{parts}</Pixels></Image></OME>'
        )
        frames = np.array([np.full((20, 30), 2 * part + step, np.uint8) for step in (1, 2)])
        tifffile.imwrite(folder / f"{part}.ome.tif", frames, description=description, metadata=None)
    return [folder / f"{part}.ome.tif" for part in range(2)]
