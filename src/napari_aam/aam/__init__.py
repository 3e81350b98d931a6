"""The trained model as users hold it: train, fit, save."""
