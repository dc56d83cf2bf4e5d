"""U-values of walls, roofs and windows as keys. Each is a mean by area; its constructions change in proportion."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from simulators import units
from simulators.errors import InputError
from simulators.external.energyplus.fields import Edit, find_slots, numeric, scaling
from simulators.external.energyplus.model import Fields, Model, index, objects
from simulators.parameters import Parameter

type Surface = tuple[str, str]
"""An object's type and name."""

FILMS = {"Wall": 0.13 + 0.04, "Roof": 0.10 + 0.04}
"""Conventional inside and outside surface resistances, m²K/W."""
LAYERS = ("outside_layer", *(f"layer_{n}" for n in range(2, 11)))
MIN_RESISTANCE = 0.001
"""The least that EnergyPlus accepts for a layer without mass, m²K/W."""
MIN_SHARE = 0.02
"""The share of its resistance that a layer keeps when a construction is made poorer."""
SIMPLE = "WindowMaterial:SimpleGlazingSystem"
_MATERIALS = ("Material", "Material:NoMass", "Material:AirGap")
_KINDS = {"Wall:Detailed": "Wall", "Wall:Exterior": "Wall", "RoofCeiling:Detailed": "Roof", "Roof": "Roof"}
_KINDS |= {"Floor:Detailed": "Floor", "BuildingSurface:Detailed": ""}


def opaque_u(part: str, model: Model) -> Edit:
    """The U-value, air to air, of the outside walls or of the roof; under an attic, of its insulated floor."""
    surfaces = _envelope(model, part)
    if not surfaces:
        raise InputError(f"the model has no outside {part.lower()}")
    fields = [model[kind][name] for kind, name in surfaces]
    resistances = _resistances(model, fields)
    u = [1 / (FILMS[part] + resistances[each["construction_name"]].sum()) for each in fields]
    mean = float(np.average(u, weights=[_area(each) for each in fields]))
    # Past this, the poorest construction would have to conduct better than its films alone.
    high = mean / max(u) / (FILMS[part] + MIN_SHARE * (1 / max(u) - FILMS[part]))
    return Edit(
        Parameter(mean, f"{part} U-value", units.U_VALUE, 0.02, high, better="lower"),
        partial(_rebuild, part, surfaces, mean),
    )


def glazing(field: str, key: Parameter, model: Model) -> Edit:
    """A property of the outside windows' simple glazing."""
    constructions, slots = index(model, "Construction"), numeric(find_slots(model, SIMPLE, "*", field))
    by_name, used, areas = {slot.path[1].upper(): slot for slot in slots}, [], []
    for window in _windows(model):
        layers = _layers(constructions, window["construction_name"])
        if not (slot := next((by_name[layer] for layer in layers if layer in by_name), None)):
            raise InputError(
                f"the windows are built of layers ('{window['construction_name']}'). Give both window_u and window_g "
                "under [building] to replace them by simple glazing"
            )
        used.append(slot)
        areas.append(_area(window))
    if not used:
        raise InputError("the model has no outside window")
    mean = float(np.average([slot.value for slot in used], weights=areas))
    return scaling(model, list(dict.fromkeys(used)), replace(key, value=mean))


def simplify_glazing(model: Model) -> bool:
    """Give every outside window simple glazing, unless all have it. Returns whether anything was replaced."""
    constructions, simple = index(model, "Construction"), index(model, SIMPLE)
    if all(simple.keys() & _layers(constructions, window["construction_name"]) for window in _windows(model)):
        return False
    model.setdefault(SIMPLE, {})["koh glazing"] = {"u_factor": 2.8, "solar_heat_gain_coefficient": 0.6}
    model["Construction"]["koh window"] = {"outside_layer": "koh glazing"}
    for window in _windows(model):
        window["construction_name"] = "koh window"
    return True


def _windows(model: Model) -> list[Fields]:
    return [
        fields
        for _, _, fields in objects(model, "FenestrationSurface:Detailed", "Window", "GlazedDoor")
        if fields.get("surface_type", "Window").lower() in ("window", "glassdoor")
        and not fields.get("outside_boundary_condition_object")
    ]


def _envelope(model: Model, part: str) -> list[Surface]:
    """An attic is a zone whose floors over other zones resist heat more than its roof does."""
    groups: dict[tuple[str, str], dict[str, list[Surface]]] = {}
    for kind, name, fields in objects(model, *_KINDS):
        role = (_KINDS[kind] or fields["surface_type"]).title().replace("Ceiling", "Roof")
        beyond = fields.get("outside_boundary_condition", "Outdoors").title().replace("Zone", "Surface")
        groups.setdefault((role, beyond), {}).setdefault(fields.get("zone_name", "").upper(), []).append((kind, name))

    def resistance(surfaces: Sequence[Surface]) -> float:
        return max(layers.sum() for layers in _resistances(model, [model[k][n] for k, n in surfaces]).values())

    roofs, floors = groups.get(("Roof", "Outdoors"), {}), groups.get(("Floor", "Surface"), {})
    attics = [zone for zone in roofs if zone in floors and resistance(floors[zone]) > resistance(roofs[zone])]
    outside = groups.get((part, "Outdoors"), {})
    kept = [surfaces for zone, surfaces in outside.items() if zone not in attics]
    return [surface for each in kept + [floors[zone] for zone in attics if part == "Roof"] for surface in each]


def _layers(constructions: Mapping[str, tuple[str, Fields]], name: str) -> list[str]:
    """The names of a construction's layers; none if it is of another kind."""
    _, construction = constructions.get(name.upper(), ("", {}))
    return [construction[layer].upper() for layer in LAYERS if construction.get(layer)]


def _resistances(model: Model, surfaces: Sequence[Fields]) -> dict[str, np.ndarray]:
    """Of each layer, from the outside in, by the surfaces' constructions. m²K/W."""
    constructions, materials = index(model, "Construction"), index(model, *_MATERIALS)
    found = {}
    for name in {surface["construction_name"] for surface in surfaces}:
        layers = _layers(constructions, name)
        if not layers or not materials.keys() >= set(layers):
            raise InputError(f"construction '{name}' is not made of plain material layers")
        found[name] = np.array([_resistance(materials[layer][1]) for layer in layers])
    return found


def _resistance(material: Mapping[str, Any]) -> float:
    return material.get("thermal_resistance") or material["thickness"] / material["conductivity"]


def _area(surface: Fields) -> float:
    multiplier = surface.get("multiplier", 1)
    if "length" in surface:
        return multiplier * surface["length"] * surface.get("height", surface.get("width"))
    if "vertices" in surface:
        corners = [[vertex.get(f"vertex_{axis}_coordinate", 0) for axis in "xyz"] for vertex in surface["vertices"]]
    else:
        numbers = [n for n in range(1, 5) if f"vertex_{n}_x_coordinate" in surface]
        corners = [[surface[f"vertex_{n}_{axis}_coordinate"] for axis in "xyz"] for n in numbers]
    return float(multiplier * np.linalg.norm(np.cross(corners, np.roll(corners, 1, axis=0)).sum(axis=0)) / 2)


def _rebuild(part: str, surfaces: Sequence[Surface], mean: float, model: Model, value: float) -> None:
    """Give the surfaces copies of their constructions, so that others which share a construction or a layer keep it."""
    fields = [model[kind][name] for kind, name in surfaces]
    constructions, others = index(model, "Construction"), index(model, *_KINDS)
    renamed = {}
    for number, (name, resistances) in enumerate(sorted(_resistances(model, fields).items())):
        new = renamed[name] = f"koh {part} {number}"
        change = (FILMS[part] + resistances.sum()) * (mean / value - 1)
        layers = _change_layers(model, _layers(constructions, name), resistances, change, new)
        model["Construction"][new] = dict(zip(LAYERS, layers, strict=False))
        model["Construction"][f"{new} reversed"] = dict(zip(LAYERS, layers[::-1], strict=False))
    for surface in fields:
        surface["construction_name"] = renamed[surface["construction_name"]]
        if surface.get("outside_boundary_condition", "").title() == "Surface":
            _, beneath = others[surface["outside_boundary_condition_object"].upper()]
            beneath["construction_name"] = surface["construction_name"] + " reversed" * (beneath is not surface)


def _change_layers(model: Model, layers: list[str], resistances: np.ndarray, change: float, name: str) -> list[str]:
    """Add resistance as massless insulation beside the best layer; take it from the best layers first. Mass is kept."""
    order = np.argsort(-resistances, kind="stable")
    if change >= MIN_RESISTANCE and len(layers) < len(LAYERS):
        added = {"roughness": "MediumRough", "thermal_resistance": change}
        model.setdefault("Material:NoMass", {})[f"{name} insulation"] = added
        return [*layers[: max(1, order[0])], f"{name} insulation", *layers[max(1, order[0]) :]]
    materials = index(model, *_MATERIALS)
    for position in order:
        kind, material = materials[layers[position]]
        was = float(resistances[position])
        now = max(was + change, MIN_SHARE * was, min(was, MIN_RESISTANCE))
        edit = {"conductivity": material["thickness"] / now} if kind == "Material" else {"thermal_resistance": now}
        layers[position] = f"{name} layer {position + 1}"
        model[kind][layers[position]] = material | edit
        if abs(change := change - (now - was)) < 1e-9:
            break
    return layers
