"""A replay gives the result of a batch computation, whatever the speeds."""
