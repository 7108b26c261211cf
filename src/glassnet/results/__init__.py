"""What the library returns: arrays and numbers that can save and show themselves."""

from glassnet.results.attack import Attack
from glassnet.results.evaluation import Evaluation
from glassnet.results.explanation import Explanation
from glassnet.results.history import History
from glassnet.results.prediction import Prediction
from glassnet.results.report import Finding, Report, read_report
from glassnet.results.summary import Summary

__all__ = [
    "Attack",
    "Evaluation",
    "Explanation",
    "Finding",
    "History",
    "Prediction",
    "Report",
    "Summary",
    "read_report",
]
