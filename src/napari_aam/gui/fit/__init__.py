"""The Fit panel: fit any Image layer, and see how the fit went."""
