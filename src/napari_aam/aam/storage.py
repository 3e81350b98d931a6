"""The model file."""

from napari_aam.aam.confidence import Calibration
from napari_aam.aam.thumbnails import Thumbnails
from napari_aam.aam.trained import FORMAT_VERSION, Model
from napari_aam.core.archive import read_archive
from napari_aam.core.files import PathLike
from napari_aam.core.scheme import Scheme
from napari_aam.fitting.cascade import Stage
from napari_aam.fitting.regression import Regression
from napari_aam.model.combined import Combined
from napari_aam.model.experts import Experts
from napari_aam.model.guide import Guide
from napari_aam.model.level import Level
from napari_aam.model.mesh import MeshWarp
from napari_aam.model.patches import PatchWarp
from napari_aam.model.pca import Subspace
from napari_aam.model.picture import Picture
from napari_aam.model.shape import ShapeModel

_PARTS = (
    Scheme,
    ShapeModel,
    Level,
    MeshWarp,
    PatchWarp,
    Subspace,
    Picture,
    Guide,
    Experts,
    Calibration,
    Thumbnails,
    Regression,
    Combined,
    Stage,
)


def load_model(path: PathLike) -> Model:
    """Read what `Model.save` wrote. The file holds only arrays and JSON, so no code in it can run."""
    return read_archive(path, Model, _PARTS, FORMAT_VERSION)
