"""Benchmark tasks, built from ontologies as Bio-ML's were."""

from termkin.evaluation.datasets.building import build_task

__all__ = ["build_task"]
