"""What the readers of a home's parts share. Each `with_…` reader adds its parts to the `House` read so far."""

from dataclasses import dataclass, field

from simulators.building.components import UNHEATED, Heater, Origin, Place
from simulators.building.hpxml.document import Node
from simulators.building.hpxml.vocabulary import place
from simulators.building.uses.usual import Dwelling
from simulators.findings import Finding

_WEAKEST_FIRST: tuple[Origin, ...] = ("assumed", "stated", "measured")


@dataclass
class Context:
    """A home that is being read.

    Attributes:
        details: Its BuildingDetails.
        storeys: Above grade.
        levels: Conditioned, with a basement.
        places: The places that its surfaces face.
        heaters: Each HeatingSystem, by its id.
        appliance_water: The litres of hot water that its machines draw a day.
        flue: Whether some burner draws its air from the rooms.
        origins: How the values behind each factor were obtained.
        approximated: The meter of each thing that is read but not modelled as what it is; "" for the heating's.
    """

    details: Node
    dwelling: Dwelling
    volume: float
    storeys: float
    levels: float
    places: set[Place] = field(default_factory=set)
    heaters: dict[str, Heater] = field(default_factory=dict)
    appliance_water: float = 0.0
    flue: bool = False
    origins: dict[str, Origin] = field(default_factory=dict)
    approximated: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    def record_origin(self, factor: str, origin: Origin) -> None:
        """Record how a value was obtained. A factor is as uncertain as the weakest of its values."""
        self.origins[factor] = min(origin, self.origins.get(factor, origin), key=_WEAKEST_FIRST.index)

    def assume(self, factor: str, text: str) -> None:
        """Record that a value which matters was assumed, and tell the reader of the results."""
        self.record_origin(factor, "assumed")
        self.findings.append(Finding("hpxml.assumed", text, subject=factor))

    def first_of(self, *places: Place) -> Place:
        """The first of these that the house has; else the living space."""
        return next((each for each in places if each in self.places), Place.LIVING)

    def location(self, node: Node, path: str = "Location", default: Place = Place.LIVING) -> Place:
        """Where a piece of equipment stands. A space that no surface describes is taken as halfway to outside."""
        found = place(node, path, default, self.places)
        if node.word(path) == "manufactured home belly":
            self.approximated["The temperature in the home's belly, taken as halfway to outside"] = ""
        if found in UNHEATED and found not in self.places:
            text = f"{node.where} is in the {found}, which the file does not enclose. It is taken as a buffer space."
            self.findings.append(Finding("hpxml.inconsistent", text, "warning"))
            return Place.BUFFER
        return found

    @property
    def utility_room(self) -> Place:
        """Where a water heater or a boiler usually stands: in a garage in warm climates, else in a basement."""
        warm = self.details.text("ClimateandRiskZones/ClimateZoneIECC/ClimateZone")[:1] in ("1", "2", "3")
        return self.first_of(Place.GARAGE if warm else Place.BASEMENT)
