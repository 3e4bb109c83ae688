"""Runs several processes of one application through faults, and judges what they wrote."""
