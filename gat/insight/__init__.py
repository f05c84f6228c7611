"""Using a saved model: its predictions, its attention and pictures of both."""
