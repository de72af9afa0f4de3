"""Scoring any system's answers against gold."""
