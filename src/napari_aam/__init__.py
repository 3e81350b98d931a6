"""Landmark images with Active Appearance Models.

Coordinates are (row, column) floats, 0-based, with whole numbers at pixel centres.
Names load on first use, so importing the package loads no Qt, napari or numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
