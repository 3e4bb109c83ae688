"""Installing, packaging, the headers and the manual."""
