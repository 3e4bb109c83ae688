"""Queries, metrics, the status page and the weir tool."""
