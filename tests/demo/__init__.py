"""What `scripts/demo --kafka` runs."""
