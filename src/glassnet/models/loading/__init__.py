"""A MODEL argument, whatever its kind, as a `Classifier`; and our own file format."""

from glassnet.models.loading.api import as_classifier, load
from glassnet.models.loading.model_file import save

__all__ = ["as_classifier", "load", "save"]
