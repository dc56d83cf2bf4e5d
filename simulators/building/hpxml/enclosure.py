"""Reads roofs, walls, floors, doors and foundations. Defaults are OpenStudio-HPXML's unless they say otherwise."""

from collections import defaultdict
from dataclasses import replace
from math import atan, degrees, inf
from typing import Any, Literal

from simulators.building.components import ATTICS, UNHEATED, FoundationWall, Layer, Place, Slab, Space, Surface, Window
from simulators.building.defaults import PLASTERBOARD
from simulators.building.house import House
from simulators.building.hpxml.context import Context
from simulators.building.hpxml.document import Node, by_id
from simulators.building.hpxml.glazing import read_window
from simulators.building.hpxml.vocabulary import ABSENT, azimuth, place, scaled
from simulators.building.ratings import assembly_resistance, usual_roof
from simulators.building.totals import group_of, has_insulated_deck
from simulators.findings import Finding
from simulators.units import FOOT, INCH, R_VALUE

OPAQUE = "Roofs/Roof|Walls/Wall|RimJoists/RimJoist|Floors/Floor|FrameFloors/FrameFloor"
MIN_COVERED = 0.5  # of the mean area of a storey
MAX_R_VALUE = 200.0
INNER_FILM = 0.12  # m²K/W
_SIMULATED = (Place.LIVING, *UNHEATED)

_KINDS: dict[str, Any] = {"Roof": "roof", "Wall": "wall", "RimJoist": "rim joist"}
_COLOURS = ("dark", "medium dark", "medium", "medium light", "light", "reflective")
_WALL_ABSORPTANCE = (0.95, 0.85, 0.70, 0.60, 0.50, 0.30)
_SHINGLE_ABSORPTANCE = (0.92, 0.89, 0.85, 0.80, 0.75, 0.50)
_ROOF_ABSORPTANCE = {
    "metal surfacing": (0.90, 0.75, 0.60, 0.60, 0.60, 0.30),
    "slate or tile shingles": (0.90, 0.83, 0.75, 0.67, 0.60, 0.30),
    "plastic/rubber/synthetic sheeting": (0.90, 0.83, 0.75, 0.67, 0.60, 0.30),
    "cool roof": (0.30,) * 6,
}
_MASONRY = {"ConcreteMasonryUnit", "InsulatedConcreteForms", "SolidConcrete", "StructuralBrick", "Stone", "LogWall"}
_MASONRY |= {"Adobe"}
# The R-value of the insulation in an existing home of which nothing is known. Our judgement.
_UNKNOWN = {"wall": 11.0, "roof": 19.0, "ceiling": 19.0}
# W/mK of a foundation wall, hollows included.
_CONDUCTIVITY = {"concrete block": 0.77, "concrete block foam core": 0.41, "concrete block perlite core": 0.35,
                 "concrete block vermiculite core": 0.37, "double brick": 0.79, "wood": 0.12}  # fmt: skip


def with_enclosure(house: House, home: Context) -> House:
    """Everything between the spaces and the weather, with the openings taken out of the walls and roofs."""
    enclosure = home.details.one("Enclosure")
    nodes = by_id(enclosure.all(f"{OPAQUE}|FoundationWalls/FoundationWall"))
    slab_nodes = enclosure.all("Slabs/Slab")
    for node in (*nodes.values(), *slab_nodes):  # "attic - vented" in one part settles "attic" in another
        sides = [side for side in ("InteriorAdjacentTo", "ExteriorAdjacentTo") if node.word(side).endswith("vented")]
        home.places.update(place(node, side) for side in sides)
    parts = {
        name: replace(_foundation_wall(node, home) if node.tag == "FoundationWall" else _opaque(node, home), name=name)
        for name, node in nodes.items()
    }
    if not any(isinstance(part, Surface) and part.inside == Place.LIVING for part in parts.values()):
        raise home.details.error("has no wall, roof or floor around conditioned space. Export the whole audit.")
    windows, extras = _openings(enclosure, nodes, parts, home)
    kept = [part for part in (*parts.values(), *extras) if part.area > 0 and part.inside in _SIMULATED]
    surfaces = tuple(part for part in kept if isinstance(part, Surface) and part.inside != part.outside)
    walls = tuple(part for part in kept if isinstance(part, FoundationWall))
    slabs = tuple(
        slab for node in slab_nodes if (slab := _slab(node, home, walls)).area > 0 and slab.inside in _SIMULATED
    )
    surfaces = _with_spaces_closed(home, surfaces, walls)
    bounds: tuple[Surface | FoundationWall | Slab, ...] = (*surfaces, *walls, *slabs)
    home.places = {each.inside for each in bounds} | {each.outside for each in surfaces}
    _check_covered(home, surfaces, slabs)
    house = replace(house, surfaces=surfaces, windows=tuple(windows), foundation_walls=walls, slabs=slabs)
    return replace(house, spaces=tuple(_vents(enclosure, home)), insulated_deck=has_insulated_deck(surfaces))


def _opaque(node: Node, home: Context) -> Surface:
    inside = place(node, "InteriorAdjacentTo", Place.LIVING, home.places)
    outside = place(node, "ExteriorAdjacentTo", Place.OUTSIDE, home.places)
    if outside == Place.LIVING or inside not in _SIMULATED:
        inside, outside = outside, inside
    kind = _KINDS.get(node.tag) or _floor_or_ceiling(node, outside)
    colours = _WALL_ABSORPTANCE
    if kind == "roof":
        colours = _ROOF_ABSORPTANCE.get(node.word("RoofType"), _SHINGLE_ABSORPTANCE)
    usual = node.choice("RoofColor|Color", dict(zip(_COLOURS, colours, strict=True), white=colours[-1]), colours[2])
    surface = Surface(
        kind=kind,
        area=node.required("Area", high=1e5) * FOOT**2,
        u_value=1.0,
        inside=inside,
        outside=outside,
        azimuth=azimuth(node),
        tilt=degrees(atan(node.number("Pitch", 6.0, high=100) / 12)) if kind == "roof" else 0.0,
        absorptance=node.number("SolarAbsorptance", usual, high=1),
        emittance=node.number("Emittance", 0.9, high=1),
        construction="masonry" if node.one("WallType/*|FloorType/*").tag in _MASONRY else "frame",
        radiant_barrier=node.flag("RadiantBarrier"),
    )
    node.ignore("WallType|FloorType")
    return replace(surface, u_value=1 / (R_VALUE * _assembly(node, surface, home)))


def _floor_or_ceiling(node: Node, outside: Place) -> Literal["floor", "ceiling"]:
    word = (
        node.word("FloorOrCeiling|extension/OtherSpaceAboveOrBelow") or node.word("ExteriorAdjacentTo").split(" ")[-1]
    )
    above = word in ("ceiling", "above") or outside in ATTICS
    return "ceiling" if above else "floor"


def _assembly(node: Node, surface: Surface, home: Context) -> float:
    """The R-value from air to air: as stated, or by parallel paths through the framing and the layers."""
    factor = group_of(surface)
    insulation = node.one("Insulation")
    if (stated := insulation.number("AssemblyEffectiveRValue", low=0.1, high=MAX_R_VALUE)) is not None:
        insulation.ignore()
        if factor:
            home.record_origin(factor, "stated")
        return stated
    unknown = _UNKNOWN.get(surface.kind, 0.0)
    share = node.number("Studs/FramingFactor|Rafters/FramingFactor|FloorJoists/FramingFactor", high=1)
    layers = [
        ("continuous" in layer.word("InstallationType"), label)
        for layer in insulation.all("Layer")
        if (label := _label(layer)) is not None
    ]
    if factor and layers:
        home.record_origin(factor, "stated")
    elif factor:
        home.assume(factor, f"{node.where} has no R-value. R-{unknown:g} of insulation is assumed.")
        layers = [(False, unknown)]
    cavity = sum(label for continuous, label in layers if not continuous)
    over = sum(label for continuous, label in layers if continuous)
    return float(assembly_resistance(surface.kind, cavity * R_VALUE, over * R_VALUE, share)) / R_VALUE


def _label(layer: Node) -> float | None:
    """A layer's R-value: as labelled, or at a usual 3.2 for each inch, or 5 for boards and foam."""
    material = layer.one("InsulationMaterial/*").tag
    by_depth = scaled(layer.number("Thickness", high=60), 5.0 if material in ("Rigid", "SprayFoam") else 3.2)
    label = layer.number("NominalRValue", high=200)
    return label if label is not None else 0.0 if material == "None" else by_depth


def _foundation_wall(node: Node, home: Context) -> FoundationWall | Surface:
    inside = place(node, "InteriorAdjacentTo", Place.BASEMENT, home.places)
    outside = place(node, "ExteriorAdjacentTo", Place.GROUND, home.places)
    height = node.number("Height", 8.0 if "basement" in node.word("InteriorAdjacentTo") else 4.0, low=0.01, high=40)
    depth = node.number("DepthBelowGrade", max(height - 1, 0))
    if depth > height:
        raise node.error(f"is {depth:g} ft below grade but only {height:g} ft high. Correct one of the two.")
    area = node.number("Area", scaled(node.number("Length"), height), high=1e5)
    area = FOOT**2 * (node.required("Area") if area is None else area)
    bare = node.number("Thickness", 8.0, high=60) * INCH / _CONDUCTIVITY.get(node.word("Type"), 1.8)
    insulation, finish = node.one("Insulation"), node.word("InteriorFinish/Type")
    if (stated := insulation.number("AssemblyEffectiveRValue", low=0.1, high=MAX_R_VALUE)) is not None:
        insulation.ignore()
        finish = "none"  # it is part of the assembly
        bare = min(bare, max(stated * R_VALUE - INNER_FILM, 0.01))
        layers = [Layer(max(stated * R_VALUE - INNER_FILM - bare, 0))]
    else:
        layers = [_layer(layer, height) for layer in insulation.all("Layer")]
    layers = [layer for layer in layers if layer.resistance > 0 and layer.bottom != layer.top]
    home.record_origin("foundation_loss", "stated" if insulation else "assumed")
    if outside in (Place.GROUND, Place.OUTSIDE):
        return FoundationWall(
            area=area,
            height=height * FOOT,
            depth=depth * FOOT,
            inside=inside,
            resistance=bare,
            insulation=tuple(layers),
            finish=None if not finish else 0.0 if finish in ABSENT else PLASTERBOARD,
            loss_factor=node.number("extension/HeatLossFactor", 1.0, high=20),
        )
    if outside == Place.LIVING or inside not in _SIMULATED:
        inside, outside = outside, inside
    resistance = 2 * INNER_FILM + bare + sum(layer.resistance for layer in layers)
    if outside != Place.NEIGHBOUR:  # below the other space's floor it faces soil that the house keeps warm
        area *= 1 - depth / height
    return Surface(
        kind="wall", area=area, u_value=1 / resistance, inside=inside, outside=outside, construction="masonry"
    )


def _layer(node: Node, height: float) -> Layer:
    top = min(node.number("DistanceToTopOfInsulation|extension/DistanceToTopOfInsulation", 0.0), height)
    bottom = min(node.number("DistanceToBottomOfInsulation|extension/DistanceToBottomOfInsulation", height), height)
    inner = node.word("InstallationType") in ("cavity", "continuous - interior")
    resistance = (_label(node) or 0.0) * R_VALUE
    return Layer(resistance, top * FOOT, max(bottom, top) * FOOT, side="interior" if inner else "exterior")


def _slab(node: Node, home: Context, walls: tuple[FoundationWall, ...]) -> Slab:
    inside = place(node, "InteriorAdjacentTo", Place.LIVING, home.places)
    word = node.word("InteriorAdjacentTo")
    area = node.required("Area", high=1e5)
    lived_on = inside == Place.LIVING and "crawlspace" not in word
    edge, under, skirt = (node.one(f"{name}Insulation") for name in ("Perimeter", "UnderSlab", "ExteriorHorizontal"))
    whole = under.flag("Layer/InsulationSpansEntireSlab") | node.flag("UnderSlabInsulationSpansEntireSlab")
    width = node.number("UnderSlabInsulation/Layer/InsulationWidth|UnderSlabInsulationWidth", inf)
    bare_floor = node.word("FloorCovering") not in ("", "carpet")
    carpeted = node.number("extension/CarpetFraction", 0.8 * (lived_on and not bare_floor), high=1)
    depth = scaled(node.number("DepthBelowGrade", high=40), FOOT)
    if "basement" in word or "crawlspace" in word:
        depth = None if any(wall.inside == inside for wall in walls) else depth
    else:
        depth = depth or 0.0
    home.record_origin("foundation_loss", "stated")
    return Slab(
        area=area * FOOT**2,
        perimeter=node.number("ExposedPerimeter|Perimeter", 4.1 * area**0.5) * FOOT,
        inside=inside,
        depth=depth,
        thickness=node.number("Thickness", 0.0 if "crawlspace" in word else 4.0, high=60) * INCH,
        cover_resistance=carpeted * node.number("extension/CarpetRValue", 2.0 * lived_on) * R_VALUE,
        under_resistance=(_label(under.one("Layer")) or 0.0) * R_VALUE,
        under_width=inf if whole else width * FOOT,
        edge_resistance=(_label(edge.one("Layer")) or 0.0) * R_VALUE,
        edge_depth=node.number("PerimeterInsulation/Layer/InsulationDepth|PerimeterInsulationDepth", 2.0) * FOOT,
        skirt_resistance=(_label(skirt.one("Layer")) or 0.0) * R_VALUE,
        loss_factor=node.number("extension/HeatLossFactor", 1.0, high=20),
        gap_resistance=scaled(node.number("extension/GapInsulationRValue"), R_VALUE),
        skirt_width=skirt.number("Layer/InsulationWidth", 0.0) * FOOT,
        name=node.id,
    )


def _openings(
    enclosure: Node, nodes: dict[str, Node], parts: dict[str, Surface | FoundationWall], home: Context
) -> tuple[list[Window], list[Surface]]:
    """The windows, and the doors and shafts. Their areas are taken out of `parts`."""
    windows, extras, cut = [], [], defaultdict[str, float](float)
    for node in enclosure.all("Windows/Window|Skylights/Skylight|Doors/Door"):
        area = node.required("Area", high=1e4) * FOOT**2
        hosts = _hosts(node, parts)
        for name in hosts:
            cut[name] += area * float(parts[name].area) / (sum(float(parts[each].area) for each in hosts) or 1.0)
        host = parts[hosts[0]]
        outside = host.outside if isinstance(host, Surface) else Place.OUTSIDE
        facing = azimuth(node)
        if facing is None and isinstance(host, Surface):
            facing = host.azimuth
        panel = Surface(kind="door", area=area, u_value=1.0, inside=host.inside, outside=outside, azimuth=facing)
        if node.tag == "Door":
            resistance = node.number("RValue", 2.5, low=0.1, high=100) * R_VALUE
            extras.append(replace(panel, u_value=1 / resistance, name=node.id))
            continue
        window = replace(read_window(node, home), area=area, azimuth=facing, inside=host.inside)
        if node.tag == "Skylight" and isinstance(host, Surface):
            window = replace(window, tilt=min(host.tilt, 59.0))
            if (ceiling := node.reference("AttachedToFloor")) in parts:  # a shaft brings it through the attic
                cut[ceiling] += area
                window = replace(window, inside=Place.LIVING)
            for path, around in (("extension/Curb", Place.OUTSIDE), ("extension/Shaft", host.inside)):
                if side := node.one(path):
                    u_value = 1 / (R_VALUE * side.required("AssemblyEffectiveRValue", low=0.1))
                    size = side.required("Area") * FOOT**2
                    extras.append(Surface(kind="door", area=size, u_value=u_value, outside=around))
        if outside == Place.OUTSIDE:
            windows.append(window)
        else:  # no sun reaches it
            extras.append(replace(panel, u_value=window.u_value))
    for name, area in cut.items():
        if area > parts[name].area + 0.1:
            raise nodes[name].error(
                f"has {area / FOOT**2:,.0f} ft² of openings in {parts[name].area / FOOT**2:,.0f} ft². Its Area "
                "must include them. Correct the areas, or attach them to the surfaces that they are in."
            )
        parts[name] = replace(parts[name], area=max(parts[name].area - area, 0))
    return [window for window in windows if window.area > 0 and window.inside in _SIMULATED], extras


def _hosts(node: Node, parts: dict[str, Surface | FoundationWall]) -> list[str]:
    """The surface that an opening is in; if it names none, all those that it could be in."""
    kind = "roof" if node.tag == "Skylight" else "wall"
    if name := node.reference(f"AttachedTo{kind.title()}"):
        if name not in parts:
            raise node.error(f"is attached to '{name:.60}', which is no {kind} of this building. Correct the idref.")
        return [name]
    outer = {name: part for name, part in parts.items() if isinstance(part, Surface) and part.outside == Place.OUTSIDE}
    hosts = [name for name, part in outer.items() if part.kind == kind and part.inside == Place.LIVING]
    hosts = hosts or [name for name, part in outer.items() if part.kind == kind]
    if not hosts:
        raise node.error(f"has no outside {kind} to be in. Add the {kind}, and attach it to that.")
    return hosts


def _with_spaces_closed(
    home: Context, surfaces: tuple[Surface, ...], walls: tuple[FoundationWall, ...]
) -> tuple[Surface, ...]:
    """Many audits list only what surrounds the rooms. A space with nothing else around it would be as warm as they."""
    faced = {each.outside for each in surfaces}
    roofed = {each.inside for each in surfaces if each.kind == "roof"}
    walled = {each.inside for each in walls} | {each.inside for each in surfaces}
    for space in (each for each in UNHEATED if each in faced):
        if space in ATTICS and space not in roofed:
            home.assume("roof_u", f"The {space} has no Roof. A bare one of usual pitch is assumed.")
            plan = sum(each.area for each in surfaces if each.outside == space and each.kind == "ceiling")
            plan = plan or sum(each.area for each in surfaces if each.outside == space)  # behind knee walls
            surfaces = (*surfaces, usual_roof(plan, space))
        elif space not in walled:
            home.approximated[f"The {space}, whose outer walls are not given; it is taken as halfway to outside"] = ""
            surfaces = tuple(
                replace(each, outside=Place.EXTERIOR_WALL) if each.outside == space else each for each in surfaces
            )
    return surfaces


def _check_covered(home: Context, surfaces: tuple[Surface, ...], slabs: tuple[Slab, ...]) -> None:
    """A missing side loses no heat."""
    around = [each for each in surfaces if each.inside == Place.LIVING]
    tops = sum(each.area for each in around if each.kind in ("roof", "ceiling"))
    bottoms = sum(each.area for each in around if each.kind == "floor")
    bottoms += sum(slab.area for slab in slabs if slab.inside == Place.LIVING)
    for side, area in (("ceilings and roofs", tops), ("floors and slabs", bottoms)):
        if (share := area * home.levels / home.dwelling.floor_area) < MIN_COVERED and home.dwelling.kind != "apartment":
            text = f"The file's {side} cover only {share:.0%} of a storey, so heat lost through the rest is left out."
            home.findings.append(Finding("hpxml.inconsistent", f"{text} Check that none is missing.", "warning"))
            home.approximated[f"The missing {side}"] = ""


def _vents(enclosure: Node, home: Context) -> list[Space]:
    spaces = []
    for path, space in (("Attics/Attic", Place.VENTED_ATTIC), ("Foundations/Foundation", Place.VENTED_CRAWLSPACE)):
        rates: dict[str, float | None] = {}
        for node in enclosure.all(path):
            rates |= {each.word("UnitofMeasure"): each.number("Value") for each in node.all("VentilationRate")}
            node.ignore()  # the rest repeats what the surfaces say
        if space not in home.places:
            continue
        if rates.get("sla") is not None:
            spaces.append(Space(place=space, leakage_area=rates["sla"]))
        elif rates.get("achnatural") is not None:
            spaces.append(Space(place=space, leakage_area=0.0, air_changes=rates["achnatural"]))
    return spaces
