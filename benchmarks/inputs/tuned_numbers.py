"""The other values that the sensitivity benchmark tries for the default model's tuned numbers."""

from typing import NamedTuple


class Change(NamedTuple):
    """Other `values` for the constant `name`, and whether to `retrain` and to `search` for their effect."""

    name: str
    values: tuple
    retrain: bool = True
    search: bool = False


CHANGES = (
    Change("model.features._NOISE_FLOOR", (0.004, 0.06)),
    Change("model.shape._GLOBAL_DEVIATION", (0.0, 0.1)),
    Change("model.shape._LOCAL_DEVIATION", (0.0, 0.044)),
    Change("model.shape._POINT_DEVIATION", (0.002, 0.012)),
    Change("model.shape._GLOBAL_LENGTH", (1.0,)),
    Change("model.shape._LOCAL_LENGTH", (0.26,)),
    Change("model.shape._SMOOTH_WEIGHT", (2, 18)),
    Change("model.expert_learning._RIDGE", (0.05, 0.8)),
    Change("model.expert_learning._POLARITY_GAIN", (0.0,)),
    Change("model.expert_learning._BACKGROUND_WEIGHT", (18.0, 1e6)),
    Change("model.expert_learning._SOLVER_STEPS", (2,)),
    Change("model.expert_learning._MODES", (3,)),
    Change("model.expert_learning._MODE_WEIGHT", (0.0,)),
    Change("model.expert_learning._MODE_CENTRING", (0.0,)),
    Change("model.expert_learning._TEMPERATURE", (1.1, 4.4)),
    Change("model.expert_learning._SIZE_EXPONENT", (0.0,)),
    Change("model.expert_learning._LANDMARKS_EXPONENT", (0.0,)),
    Change("training.detector._COARSEST_CELLS", (18,)),
    Change("training.detector._SCALE_RATIO", (2.5,)),
    Change("training.detector._SHAPE_MODES", (22,)),
    Change("training.detector._JITTER_UP_TO", (0,)),
    Change("training.detector._BACKGROUND_IMAGES", (3,)),
    Change("fitting.search._FINALISTS", (1,), retrain=False, search=True),
    Change("fitting.posterior._POSE_DEVIATION", (0.1,), retrain=False),
    Change("fitting.posterior.COARSER_WEIGHT", (0.0,), retrain=False),
    Change("fitting.expectation_propagation._ROUNDS", (1,), retrain=False),
    Change("fitting.expectation_propagation._DAMPING", (1.0,), retrain=False),
    Change("fitting.expectation_propagation._INITIAL_PRECISION", (0.0,), retrain=False),
    Change("fitting.expectation_propagation._CAVITY_VARIANCE", (0.0,), retrain=False),
    Change("fitting.expectation_propagation._GRID_VARIANCE", (0.08,), retrain=False),
    Change("fitting.expectation_propagation._TILTED_SHARE", (0.0,), retrain=False),
    Change("training.recipe._ENLARGEMENT", (0.75,)),
    Change("training.recipe._PATCH_PIXELS", (10,)),
    Change("training.recipe._SHAPE_MODES", (30,)),
    Change("training.recipe._APPEARANCE_MODE_SHARE", (0.2,)),
    Change("training.levels._CORRELATED_SAMPLES", (100.0,)),
    Change("training.levels._PRIOR_VARIANCE", (0.0,)),
    Change("fitting.tempered._APPEARANCE_SHARE", (0.0, 1.0)),
    Change("fitting.blend.LEVELS", (1,)),
    Change("training.calibration._FOLDS", (2,)),
    Change("training.error_model._EVEN_BLEND_WEIGHT", (0,)),
    Change("training.error_model._COMMON_RATIO_WEIGHT", (1e6,)),
    Change("training.error_model._PRIOR_COVARIANCE_WEIGHT", (1e6,)),
    Change("training.error_model._ERROR_CAP", (1e6,)),
    Change("training.error_model._NOISE_INFLATION", (1,)),
    Change("training.error_model._INDEPENDENT_SHARE", (0.0,)),
    Change("training.error_model._CORRELATION_LENGTH", (1e6,)),
    Change("fitting.confidence._LANDMARK_EXPONENT", (0.0,)),
    Change("fitting.confidence._IMAGE_EXPONENT", (0.0,)),
    Change("fitting.correction._LEAST_EXPLAINED", (1e-6,), retrain=False),
    Change("fitting.correction._PIN_NOISE", (0.0,), retrain=False),
)

# For `python -m benchmarks objects DATA --tables numbers`.
FINDING_CHANGES = (
    Change("fitting.objectness._LEAST_PEAK", (0.4, 0.65), retrain=False),
    Change("fitting.objectness._PROMISING", (0.0,), retrain=False),
    Change("fitting.objectness._VERIFIER_RANK", (0.0,), retrain=False),
    Change("fitting.finding._GLANCED_STEPS", (2,), retrain=False),
    Change("fitting.finding._RIVALS", (1,), retrain=False),
    Change("fitting.finding._HOPELESS", (-7.0,), retrain=False),
    Change("fitting.finding._PATIENCE", (4, 30), retrain=False),
    Change("training.verifier._RIDGE", (1.5,)),
    Change("training.verifier._UNLABELLED_PERCENTILE", (100,)),
)
