from .audited import AuditedHouse
from .keys import KEYS
from .model import Building

__all__ = ["KEYS", "AuditedHouse", "Building"]
