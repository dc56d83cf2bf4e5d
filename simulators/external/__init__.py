"""Adapters for a user's own model: EnergyPlus, an FMU or a Python function."""
