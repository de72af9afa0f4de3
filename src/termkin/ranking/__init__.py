"""Pair features, the ranker, relation and calibration."""
