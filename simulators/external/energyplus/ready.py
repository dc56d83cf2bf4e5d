"""The ready-made keys: those that most calibrations need, found in any model without naming a field."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

from simulators import units
from simulators.errors import InputError
from simulators.external.energyplus.envelope import glazing, opaque_u
from simulators.external.energyplus.fields import Edit, find_slots, numeric, scaling
from simulators.external.energyplus.model import Model
from simulators.external.energyplus.thermostats import setpoint
from simulators.parameters import Parameter

INFILTRATION = {
    "ZoneInfiltration:DesignFlowRate": ("design_flow_rate", "flow_*_area", "air_changes_per_hour"),
    "ZoneInfiltration:EffectiveLeakageArea": ("effective_air_leakage_area",),
    "ZoneInfiltration:FlowCoefficient": ("flow_coefficient",),
}
LIGHTING = {"Lights": ("lighting_level", "watts_per_*")}
EQUIPMENT = {"ElectricEquipment": ("design_level", "watts_per_*")}
BURNERS = {
    "Boiler:HotWater": ("nominal_thermal_efficiency",),
    "Boiler:Steam": ("theoretical_efficiency",),
    "Coil:Heating:Fuel": ("burner_efficiency",),
    "Coil:Heating:Gas:MultiStage": ("stage_?_gas_burner_efficiency",),
    "HVACTemplate:Plant:Boiler": ("efficiency",),
    "HVACTemplate:*": ("gas_heating_coil_efficiency",),
}
COMPRESSORS = {
    "Coil:Cooling:*": ("*gross_*cooling_cop",),
    "AirConditioner:VariableRefrigerantFlow": ("gross_rated_cooling_cop",),
    "Chiller:*": ("reference_cop", "nominal_cop"),
    "HVACTemplate:*": ("nominal_cop", "*cooling_coil_gross_rated_cop"),
}


def _scaled(where: Mapping[str, Sequence[str]], key: Parameter, model: Model) -> Edit:
    """A factor on all these fields or, for a key that is no factor, their mean."""
    slots = [
        slot
        for kind, fields in where.items()
        for field in fields
        for slot in numeric(find_slots(model, kind, "*", field))
        if slot.value and not _absent(model, slot.path)
    ]
    if not slots:
        raise InputError(f"the model has no {' or '.join(where)} with a value to change")
    return scaling(
        model, slots, key if key.quantity is units.FACTOR else replace(key, value=fmean(slot.value for slot in slots))
    )


def _absent(model: Model, path: Sequence[str]) -> bool:
    """The schema has defaults for speeds and stages that a coil does not have, and for plant that a template lacks."""
    fields, field = model[path[0]][path[1]], path[2]
    if any(str(fields.get(kind, "")).lower().startswith("district") for kind in ("boiler_type", "chiller_type")):
        return True
    if field == "gas_heating_coil_efficiency":
        return fields.get("heating_coil_type", "Gas").lower() != "gas"
    if field.endswith("cooling_coil_gross_rated_cop"):
        return fields.get("cooling_coil_type", "").lower().startswith(("none", "chilledwater"))
    return field.startswith(("speed_", "stage_")) and field not in fields


READY: dict[str, Callable[[Model], Edit]] = {
    "infiltration_factor": partial(_scaled, INFILTRATION, Parameter(1.0, "Infiltration", units.FACTOR, 0)),
    "wall_u": partial(opaque_u, "Wall"),
    "roof_u": partial(opaque_u, "Roof"),
    "window_u": partial(
        glazing, "u_factor", Parameter(0, "Window U-value", units.U_VALUE, 0.1, 7, usual=(0.6, 7), better="lower")
    ),
    "window_g": partial(
        glazing, "solar_heat_gain_coefficient", Parameter(0, "Window solar gain", units.RATIO, 0.01, 0.99)
    ),
    "heating_setpoint": partial(setpoint, "heating"),
    "cooling_setpoint": partial(setpoint, "cooling"),
    "lighting_factor": partial(_scaled, LIGHTING, Parameter(1.0, "Lighting power", units.FACTOR, 0)),
    "equipment_factor": partial(_scaled, EQUIPMENT, Parameter(1.0, "Equipment power", units.FACTOR, 0)),
    "heating_efficiency": partial(
        _scaled,
        BURNERS,
        Parameter(0, "Heating efficiency", units.HEATING_EFFICIENCY, 0.05, 1, better="higher", keeps_factors=True),
    ),
    "cooling_cop": partial(
        _scaled,
        COMPRESSORS,
        Parameter(
            0, "Cooling COP", units.COOLING_EFFICIENCY, 0.5, 15, usual=(1.5, 7.5), better="higher", keeps_factors=True
        ),
    ),
}
