"""The simulation, and the bugs that are planted to test it."""
