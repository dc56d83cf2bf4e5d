"""The last stage: the `Audit`, its tables, and its folder."""

from calibration.audit.result.audit import LEARNED, Audit
from calibration.audit.savings.saving import Saving

__all__ = ["LEARNED", "Audit", "Saving"]
