"""Right results with default settings, on a real broker."""
