"""Programs and data of the first release, which every later one must serve unchanged."""
