"""Linting that needs more than a command."""
