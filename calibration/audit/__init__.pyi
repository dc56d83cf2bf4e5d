from .result import Audit, Saving
from .study.study import Study

__all__ = ["Audit", "Saving", "Study"]
