"""The built-in hourly simulator: one heated zone, after ISO 52016-1."""

from simulators.building.description import Assumption, Description, complete
from simulators.building.keys import KEYS
from simulators.building.model import Building

__all__ = ["KEYS", "Assumption", "Building", "Description", "complete"]
