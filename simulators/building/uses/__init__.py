"""What the household uses apart from heating and cooling, and what its solar panels make."""

from simulators.building.uses.loads import Load
from simulators.building.uses.panels import SolarArray
from simulators.building.uses.profiles import Profile
from simulators.building.uses.water import HotWater, WaterHeater

__all__ = ["HotWater", "Load", "Profile", "SolarArray", "WaterHeater"]
