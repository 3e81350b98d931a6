"""How points and statuses look, on the canvas and in the panel alike."""

from collections.abc import Sequence

import numpy as np
from qtpy.QtCore import QPointF, QRectF
from qtpy.QtGui import QColor, QPainter, QPen

from napari_aam.core.arrays import Array
from napari_aam.core.scheme import Scheme
from napari_aam.core.verdicts import score_figure
from napari_aam.gui.qt_images import to_qimage
from napari_aam.gui.style import FITTED, LABELLED, MARKED, NEUTRAL, RIM, UNCERTAINTY_RAMP
from napari_aam.labelling.pictures import Thumbnail
from napari_aam.model.procrustes import object_size
from napari_aam.project.records import Origin, Record, Status, Summary

MIRRORED = "↔"
_MOST_NUMBERED = 12  # More numbers than this hide a thumbnail.
_PINNED, _ROUGH = (QColor(colour).getRgbF()[:3] for colour in (LABELLED, NEUTRAL))
# The expected errors, as fractions of the object's size, that are drawn in light blue, yellow and red.
_SURE, _DOUBTFUL, _UNCERTAIN = 0.005, 0.02, 0.05
# Below the last, a point gets no further than this from yellow towards red, so that red has one meaning.
_ORANGE = 0.4
_UNCERTAINTY_COLOURS = np.array([QColor(colour).getRgbF()[:3] for colour in UNCERTAINTY_RAMP])


def status_text(status: Status) -> str:
    return "accepted in bulk" if status is Status.ACCEPTED else status.value


def score_text(summary: Summary) -> str:
    """The score of a fit, in brackets if it is not a probability, and a mark if the fit is mirrored."""
    if summary.score is None or summary.status in (Status.CONFIRMED, Status.NO_OBJECT):
        return ""
    score = f"({score_figure(summary.score)})" if summary.corrections is None else score_figure(summary.score)
    return f"{score} {MIRRORED}" if summary.mirrored else score


def point_colours(record: Record, ids: Sequence[int]) -> Array:
    """(landmarks, 3): dark blue where pinned, light blue to red by uncertainty, grey where rough."""
    points, shape = [record.points.get(id) for id in ids], record.shape(ids)
    size = object_size(shape) if np.isfinite(shape).any() else 0
    errors = np.array([max(point.uncertainty if point else 0, 1e-9) / (size or 1) for point in points])
    steps = np.interp(np.log(errors), np.log([_SURE, _DOUBTFUL, _UNCERTAIN]), (0, 1, 1 + _ORANGE), right=2)
    colours = np.column_stack([np.interp(steps, (0, 1, 2), channel) for channel in _UNCERTAINTY_COLOURS.T])
    for colour, point in zip(colours, points, strict=True):
        if point and (point.pinned or point.origin is not Origin.MODEL):
            colour[:] = _PINNED if point.pinned else _ROUGH
    return colours


def segments(shape: Array, scheme: Scheme) -> Array:
    """The scheme's edges and curves as (segments, 2 ends, 2), without those that lack an end."""
    ends = shape[np.array(scheme.lines, int).reshape(-1, 2)]
    return ends[np.isfinite(ends).all(axis=(1, 2))]


def at(point: Array) -> QPointF:
    return QPointF(point[1], point[0])


def paint_shape(
    painter: QPainter, picture: Thumbnail, shape: Array, scheme: Scheme, colours: Array, zoom: float
) -> None:
    """Draw a thumbnail with its corner at the painter's origin, and a shape of the full image on it."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    rows, columns = picture.pixels.shape[:2]
    painter.drawImage(QRectF(0, 0, columns * zoom, rows * zoom), to_qimage(picture.pixels))
    shape = picture.locate(shape) * zoom
    painter.setPen(QPen(QColor(FITTED), 1))
    for start, end in segments(shape, scheme):
        painter.drawLine(at(start), at(end))
    radius = 2.8 if len(shape) <= 40 else 1.6
    painter.setPen(QPen(QColor(RIM), 0.7))
    for point, colour in zip(shape, colours, strict=True):
        if np.isfinite(point[0]):
            painter.setBrush(QColor.fromRgbF(*colour))
            painter.drawEllipse(at(point), radius, radius)


def paint_numbers(painter: QPainter, shape: Array) -> None:
    """Number the points of `shape`, if they are few. Nothing else shows that left and right are exchanged."""
    if len(shape) > _MOST_NUMBERED:
        return
    for shift, colour in ((1, RIM), (0, MARKED)):
        painter.setPen(QColor(colour))
        for number, point in enumerate(shape, 1):
            if np.isfinite(point[0]):
                painter.drawText(at(point + np.array([-3, 4]) + shift), str(number))
