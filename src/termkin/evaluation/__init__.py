"""Scoring any system's answers against gold."""

from termkin.evaluation.alignments import score_alignment, score_ranking
from termkin.evaluation.evaluating import evaluate
from termkin.evaluation.scores import Comparison, Evaluation, Scores
from termkin.evaluation.statistics import Calibration, Estimate

__all__ = [
    "Calibration",
    "Comparison",
    "Estimate",
    "Evaluation",
    "Scores",
    "evaluate",
    "score_alignment",
    "score_ranking",
]
