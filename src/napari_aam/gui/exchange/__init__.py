"""Labels from and to other tools: the Import and Export dialogs, and files dropped on napari."""
