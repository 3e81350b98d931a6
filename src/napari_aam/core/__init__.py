"""What every layer shares: scheme, labels, progress and safe writing."""
