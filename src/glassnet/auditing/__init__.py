"""The audit: shared evidence, one file a check, and the verdict."""

from glassnet.auditing.auditor import audit
from glassnet.auditing.checks import CHECKS
from glassnet.auditing.comparing import compare

__all__ = ["CHECKS", "audit", "compare"]
