"""The Label panel: a view of a labelling session, with its keys and gestures."""
