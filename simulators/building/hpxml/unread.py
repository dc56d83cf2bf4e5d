"""Names what the reader did not use.

Nothing here lists what cannot be modelled. Every element counts as such unless the reader took it, or it is listed
below as something that only describes. A file with equipment that we have never seen is therefore never passed over.
"""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from simulators.building.components import ELECTRICITY
from simulators.building.hpxml.document import Node, identifier
from simulators.building.hpxml.vocabulary import FUELS

_DESCRIPTIVE = frozenset(
    """
    SystemIdentifier ExternalResource AdditionalProperties Description Manufacturer ModelNumber SerialNumber ModelYear
    YearInstalled AHRINumber ThirdPartyCertification NFRCCertified Condition ConnectedDevice Installation
    AnnualEnergyUse ClimateandRiskZones GreenBuildingVerifications HealthAndSafety Zones Garages AirSealing
    CombustionVentilation CombustionVentingSystem HasSharedCombustionVentilation CombustionVentilationOrphaned
    HVACMaintenance HVACDistributionImprovement WaterHeaterImprovement PrimarySystems HVACSizingControl ManualJInputs
    ElectricPanels ElectricPanelBaselinePeakPower ElectricPanelLoadCalculations UtilityBillScenarios EmissionsScenarios
    ERICalculation Timestep CalendarYear TemperatureCapacitanceMultiplier SoftwareProgramUsed SoftwareProgramVersion
    Surroundings VerticalSurroundings AzimuthOfFrontOfHome OrientationOfFrontOfHome FuelTypesAvailable Elevation
    PublicTransportation WalkingScore WalkingScoreSource DistanceFromSubway DistanceFromBus DistanceFromTrain
    YearBuilt YearBuiltKnownOrEstimated YearofLastRemodel NumberofBathrooms NumberofCompleteBathrooms NumberofRooms
    NumberofFloors NumberofStoriesAboveGrade NumberofUnitsInBuilding BuildingHeight FloorToFloorHeight
    BuildingFootprintArea FootprintShape GrossFloorArea NetFloorArea FinishedFloorArea HeatedFloorArea CooledFloorArea
    UnconditionedFloorArea BuildingVolume GaragePresent GarageLocation SpaceAboveGarage ManufacturedHomeSections
    HouseholdType YearOccupied ResidentPopulationType Occupancy NumberofAdults NumberofChildren PubliclySubsidized
    LowIncome OccupantIncomeRange OccupantIncomeRangeUnits HighestLevelofOccupantEducation
    AtticWallType Siding InteriorFinish Studs Rafters FloorJoists FloorTrusses FloorCovering DeckType Thickness
    Azimuth Orientation InsulationGrade InsulationCondition InsulationMaterial InstallationType RadiantBarrierGrade
    InsulationDepthBelowGrade PartitionWallMass WeatherStripping VisibleTransmittance WindowType
    DoorType DoorMaterial PerformanceClass LeakinessDescription Count Quantity
    UnitLocation FloorAreaServed HeatingInputRating BackupHeatingInputRating ControlType AirHandlerMotorType
    DuctMaterial DuctInsulationMaterial DuctInsulationCondition DuctSystemSizingAppropriate
    TotalExternalStaticPressureMeasurement TankModelType MeasuredTankVolume GallonsPerMinute LightingType
    AverageLumens NumberOfPanels CollectorArea YearModulesManufactured YearInverterManufactured Ownership
    """.split()  # noqa: SIM905
)
_NOTHING = {"false", "none", "not present", "not buried", "0", "0.0"}
_ONE_IS_NOTHING = ("NumberofUnits", "NumberofUnitsServed", "PerformanceAdjustment", "UsageMultiplier")
_HEATING = ("Enclosure", "BuildingSummary", "HVAC", "MechanicalVentilation", "SoftwareInfo")


def unread(section: Node, heating_fuel: str, water_fuel: str) -> dict[str, str]:
    """For each thing in a section that was not read, its name and the meter that it most affects."""
    found: dict[str, str] = {}
    for *parents, element in _paths(section.element, section.read, ()) if section.element is not None else ():
        owners = [each for each in (*parents, element) if identifier(each)]
        if owners and owners[-1] is element:
            name = f"{element.tag} '{identifier(element):.60}'"
        else:
            owner = owners[-1] if owners else parents[0]
            inner = [each.tag for each in (*parents[parents.index(owner) + 1 :], element) if each.tag != "extension"]
            name = f"{owner.tag}: {(inner or [element.tag])[0]:.60}" if owners else f"{element.tag:.60}"
            if not owners and "extension" in (tags := [each.tag for each in parents]):
                name = f"{[*tags, element.tag][tags.index('extension') + 1]:.60}"
        sections = {each.tag for each in parents}
        meter = water_fuel if sections & {"WaterHeating", "SolarThermal"} else ELECTRICITY
        meter = _fuel(owners[-1] if owners else None) or (heating_fuel if sections & set(_HEATING) else meter)
        found.setdefault(name, meter)
    return found


def _paths(parent: Element, read: set[Element], above: tuple[Element, ...]) -> Iterator[tuple[Element, ...]]:
    """The path to each part of which nothing was read, and to each other unread value."""
    for element in parent:
        path = (*above, parent, element)
        if element.tag in _DESCRIPTIVE:
            continue
        if identifier(element) and read.isdisjoint(element.iter()):
            yield path
        elif len(element):
            yield from _paths(element, read, path[:-1])
        elif element not in read and not element.attrib.keys() & {"idref"}:
            text = (element.text or "").strip().lower()
            empty = not text and (
                element.tag == "extension" or parent.tag in ("BuildingDetails", "Enclosure", "Systems")
            )
            if not (empty or text in _NOTHING or (text in ("1", "1.0") and element.tag in _ONE_IS_NOTHING)):
                yield path


def _fuel(part: Element | None) -> str | None:
    words = [] if part is None else [(each.text or "").strip().lower() for each in part if "Fuel" in each.tag]
    return next((FUELS[word] for word in words if word in FUELS), None)
