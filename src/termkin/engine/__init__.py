"""Retrieve, rank, decide: what every job calls."""
