"""A house that is known part by part, from an HPXML file or a study, as a simulator to calibrate."""

from simulators.building.audited.assembly import house_from_parts
from simulators.building.audited.model import AuditedHouse
from simulators.building.audited.parts import Parts

__all__ = ["AuditedHouse", "Parts", "house_from_parts"]
