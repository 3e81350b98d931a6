"""The parts of an appearance model: shapes, warps, features and PCA."""
