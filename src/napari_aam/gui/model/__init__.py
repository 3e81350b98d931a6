"""The Model panel: train, save, load and explore."""
