"""ALVINN learns to drive: a simulated road, a learner that watches a driver, and the lesson of recovery."""

from glassnet.core.errors import extra

extra("gymnasium", "lessons", "The driving simulator")

from glassnet.lessons.driving.environment import RoadEnv
from glassnet.lessons.driving.learner import Learner
from glassnet.lessons.driving.lesson import drive

__all__ = ["Learner", "RoadEnv", "drive"]
