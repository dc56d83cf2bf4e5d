"""How far the model's saving for each kind of measure is from EnergyPlus's, as a share of it.

`python benchmarks/measure_errors.py DATA/hpxml` works them out, from pairs of files that differ in one thing.
"""

MODEL_ERRORS = {
    "insulation": 0.11,
    "foundation": 0.2,
    "windows": 0.15,
    "air": 0.14,
    "ducts": 0.1,
    "thermostat": 0.09,
    "heating": 0.07,
    "heat pump": 0.13,
    "cooling": 0.15,
    "water": 0.06,
    "loads": 0.05,
    "solar": 0.11,
    "any": 0.13,
}

KINDS = {
    **dict.fromkeys(("attic", "roof", "walls", "floor", "wall_u", "roof_u", "floor_u"), "insulation"),
    **dict.fromkeys(("foundation", "foundation_loss"), "foundation"),
    **dict.fromkeys(("windows", "window_u", "window_g", "shading", "solar_gain"), "windows"),
    **dict.fromkeys(("air", "fresh_air", "air_leakage", "infiltration", "ventilation", "heat_recovery"), "air"),
    **dict.fromkeys(("ducts", "duct_leakage"), "ducts"),
    **dict.fromkeys(("thermostat", "heating_setpoint", "cooling_setpoint", "setback"), "thermostat"),
    **dict.fromkeys(("furnace", "heating_efficiency"), "heating"),
    **dict.fromkeys(("heat_pump", "heating_fuel"), "heat pump"),
    **dict.fromkeys(("air_conditioner", "cooling_efficiency"), "cooling"),
    **dict.fromkeys(("water_heater", "hot_water", "hot_water_use", "hot_water_fuel"), "water"),
    **dict.fromkeys(("lights", "cooking", "dryer", "lighting", "lighting_use", "appliances", "plug_loads"), "loads"),
    "solar": "solar",
}
"""The kind of measure that changes a key, by the part of the key before any dot."""


def model_error(key: str) -> float:
    """The error on a measure that changes this key."""
    return MODEL_ERRORS[KINDS.get(key.partition(".")[0], "any")]
