"""Reading images and sampling them at any scale."""
