"""The store: annotations, status and history, in one SQLite file beside the images."""
