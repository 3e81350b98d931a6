"""The colours, sizes and layer names of every panel. No other module of `gui` spells one out.

No meaning rests on red against green. Colours that are seen together stay apart with each kind of
colour blindness, and text can be read in both of napari's themes: `tests/gui/test_style.py` checks both.
"""

from typing import Any

from napari_aam.evaluation.plots import FITTER_COLOURS as FITTER_COLOURS
from napari_aam.project.records import Status


class LayerName:
    """Layers are named for what they hold, in sentence case. Not an enum, which napari takes for no key."""

    IMAGE = "Image"
    LANDMARKS = "Landmarks"
    EDGES = "Edges"
    OTHER_OBJECTS = "Other objects"
    OBJECTS = "Objects"
    OBJECT_NUMBERS = "Object numbers"
    GUIDE = "Guide"
    MEASUREMENTS = "Measurements"
    MEASURED_VALUES = "Measured values"
    MASKS = "Masks"
    NAMES = "Names"
    FITTED_LANDMARKS = "Fitted landmarks"
    FITTED_EDGES = "Fitted edges"
    TRACKS = "Tracks"
    START_BOX = "Start box"
    RECONSTRUCTION = "Reconstruction"
    RESIDUAL = "Residual"
    COVERED = "Covered pixels"
    UNCERTAINTY = "Uncertainty"
    ERRORS = "Errors"
    CANDIDATE = "Search candidate"
    FITTERS = "Other fitters"
    SIDE_BY_SIDE = "Side by side"
    LIKELIHOOD = "Likelihood map"
    MODEL_FRAME = "Model's frame"
    FEATURES = "Feature channels"
    INSTANCE = "Model instance"
    INSTANCE_LANDMARKS = "Instance landmarks"
    INSTANCE_EDGES = "Instance edges"
    LABEL = "Labelled landmarks"
    DIFFERENCES = "Differences"
    EVALUATED = "Evaluated fit"
    EXTRA_FINDS = "Extra finds"
    SUGGESTED = "Suggested landmarks"
    SUBSPACE_RECONSTRUCTION = "Subspace reconstruction"
    SUBSPACE_RESIDUAL = "Subspace residual"
    OUTLIERS = "Occlusion found"
    COVERED_INPUT = "Covered input"
    REPAIRED = "Repaired image"
    PAINTED = "Painted occlusion"
    INLIERS = "Inliers"


# On an image. Points have a dark rim, so that they show on light and dark pixels alike.
FITTED = FITTER_COLOURS["blend"]  # what a model found, and the edges of any shape
LABELLED = "#2b6bff"  # what a person placed or confirmed
DOUBTFUL = "#ffc800"  # uncertainty, and boxes
WRONG = "#f0500a"  # errors, failed fits and covered pixels
MARKED = "#ffffff"  # the landmark that is chosen, or that a panel names
GUIDE = "#ff5fd0"  # aids that are not data: cross hairs, a candidate, a painted occlusion
MEASURED = "#e6009e"  # measurements, in a shade that stands out from both white and black
NEUTRAL = "#9a9a9a"  # rough points, and other objects
RIM = "#000000"
TAG = "#1b1d22"  # behind a name or a caption
UNCERTAINTY_RAMP = (FITTED, DOUBTFUL, WRONG)
RESIDUAL_RAMP = ("#3aa0ff", "#000000", "#ff8a1e")  # darker than the model, equal, brighter
LIKELIHOOD_RAMP = ("#3b0f7000", "#8c2981b0", "#fe9f6de0", "#fcfdbf")

# In a panel. These are of middle lightness, so that one colour serves both themes.
ERROR_TEXT = "#e04f2f"
WARNING_TEXT = "#ad7a00"
QUIET_TEXT = "#7d848e"
CURVE = "#2f86e0"
SECOND_CURVE = "#c96a00"
TRACK = "#40808080"  # behind a bar or a swatch. This and the next are Qt's #aarrggbb.
SELECTED = "#5a2f86e0"
REFUSED = "#b8330f"  # behind white text
STATUS_COLOURS = {
    Status.UNLABELLED: QUIET_TEXT,
    Status.IN_PROGRESS: SECOND_CURVE,
    Status.PROPOSED: WARNING_TEXT,
    Status.ACCEPTED: "#0e8c80",
    Status.CONFIRMED: CURVE,
    Status.SKIPPED: "#a56bc9",
    Status.TO_CHECK: ERROR_TEXT,
    Status.NO_OBJECT: QUIET_TEXT,
}

# In pixels of the screen, at any zoom. The upper limit lets zooming in uncover what is under a point.
POINT_SIZES = (2, 12)
RING_SIZES = (2, 22)
# napari gives a point at its lower limit a thick rim, so points are resized to stay above this share of
# the upper one.
LEAST_SIZE = 0.7
TAG_SIDE, TAG_FONT_SIZE = 15, 8
LINE_WIDTH, BOLD_LINE_WIDTH = 1.5, 2.5
FAINT = 0.35  # the opacity of what is not chosen


def point_style(size: float, colour: Any = FITTED) -> dict[str, Any]:
    """Options of a Points layer, for points that are `size` across in the image."""
    rim = {"border_color": RIM, "border_width": 0.1}
    return {"size": size, "face_color": colour, "canvas_size_limits": POINT_SIZES, **rim}


def unmanaged_point_style(size: float) -> dict[str, Any]:
    """As `point_style`, for labels in a layer that no panel resizes."""
    return point_style(size, LABELLED) | {"border_color": MARKED, "canvas_size_limits": (5, POINT_SIZES[1])}


def ring_style(size: float, colour: Any = MARKED) -> dict[str, Any]:
    """Options of a Points layer that circles points of that `size`."""
    ring = {"face_color": "transparent", "border_color": colour, "border_width": 0.15}
    return {"size": 2 * size, "canvas_size_limits": RING_SIZES, **ring}


def text_style(colour: str) -> str:
    """A style sheet for a label."""
    return f"color: {colour}"
