"""EnergyPlus, the real engine, behind the simulator interface."""

from simulators.external.energyplus.simulator import EnergyPlus

__all__ = ["EnergyPlus"]
