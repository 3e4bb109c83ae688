"""Targets for libFuzzer."""
