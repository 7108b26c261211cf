"""The audit of a table model: the checks that apply to rows."""

from glassnet.auditing.checks import CHECKS
from glassnet.auditing.runner import Check
from glassnet.auditing.tabular.duplicates import repeats
from glassnet.auditing.tabular.evidence import RowEvidence
from glassnet.auditing.tabular.leakage import leak
from glassnet.auditing.tabular.regression import error, group_errors

__all__ = ["CLASS_CHECKS", "NUMBER_CHECKS", "RowEvidence"]

_DATA_CHECKS = {
    "data.leak": Check("bias", "A column that gives the answer away", leak, 0.95, "One column gives the answer away."),
    "data.duplicates": Check("reliability", "Copies", repeats, 0.01, "Some scored rows are copies."),
}
CLASS_CHECKS = _DATA_CHECKS | {name: CHECKS[name] for name in ("accuracy", "groups", "calibration")}
NUMBER_CHECKS = _DATA_CHECKS | {
    "accuracy": Check("reliability", "Error", error, 0.05, "The model is little better than a constant.", better=1),
    "groups": Check("bias", "Groups", group_errors, 0.25, CHECKS["groups"].headline),
}
