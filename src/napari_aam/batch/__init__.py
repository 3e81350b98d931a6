"""Many images at once, from files to labels."""
