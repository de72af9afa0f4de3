"""Sampling and fitting in NumPy."""
