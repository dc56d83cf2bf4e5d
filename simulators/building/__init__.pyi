from .audited import AuditedHouse
from .description import Assumption, Description, complete
from .keys import KEYS
from .model import Building

__all__ = ["KEYS", "Assumption", "AuditedHouse", "Building", "Description", "complete"]
