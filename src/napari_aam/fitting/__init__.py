"""Fitters, the loop that runs them, and the search for a start."""
