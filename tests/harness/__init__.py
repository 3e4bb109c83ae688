"""Runs Weir's programs, and checks them with clients and computations of its own."""
