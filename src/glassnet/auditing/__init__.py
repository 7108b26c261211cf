"""The audit: shared evidence, one file a check, and the verdict."""

from glassnet.auditing.api import audit
from glassnet.auditing.checks import CHECKS
from glassnet.auditing.comparison import compare

__all__ = ["CHECKS", "audit", "compare"]
