"""What the household uses apart from heating and cooling, and what its solar panels make."""

from simulators.building.uses.hourly import Demand, demands
from simulators.building.uses.panels import generation
from simulators.building.uses.parts import HotWater, Household, Load, Profile, SolarArray, WaterHeater

__all__ = ["Demand", "HotWater", "Household", "Load", "Profile", "SolarArray", "WaterHeater", "demands", "generation"]
