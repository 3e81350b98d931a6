"""The napari panels. No other package imports napari or Qt."""
