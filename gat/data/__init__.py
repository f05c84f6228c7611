"""From sources to one graph type: downloads, a reader per format, scaling and splits."""
