"""The audit: shared evidence, one file a check, and the verdict."""

from glassnet.auditing.auditor import audit
from glassnet.auditing.checks import CHECKS

__all__ = ["CHECKS", "audit"]
