"""From published rows to samples, from samples to contrasts, and from those to pages. Needs no torch."""
