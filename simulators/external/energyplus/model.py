"""An EnergyPlus model as plain epJSON data: reading it, finding things in it, and setting what it reports."""

import json
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any

import idfkit

from simulators.errors import InputError
from simulators.execution.store import TOTAL
from simulators.external.slow import Span
from simulators.text import decode
from simulators.weather import HOUR

type Fields = dict[str, Any]
type Model = dict[str, dict[str, Fields]]
"""Objects by type and name."""

RESOURCES = {
    "electricity": ("Electricity",),
    "gas": ("NaturalGas", "Gas"),
    "oil": ("FuelOilNo1", "FuelOilNo2", "FuelOil#1", "FuelOil#2"),
    "propane": ("Propane",),
    "district_heating": ("DistrictHeatingWater", "DistrictHeatingSteam", "DistrictHeating"),
    "district_cooling": ("DistrictCooling",),
    "coal": ("Coal",),
    "diesel": ("Diesel",),
    "other": ("OtherFuel1", "OtherFuel2", "Gasoline"),
}
"""EnergyPlus's resources behind each of our meters, under present and earlier names."""
END_USES = {
    "heating": ("Heating",),
    "cooling": ("Cooling", "HeatRejection"),
    "hot_water": ("WaterSystems",),
    "lighting": ("InteriorLights", "ExteriorLights"),
    "equipment": ("InteriorEquipment", "ExteriorEquipment", "Refrigeration"),
    "fans_and_pumps": ("Fans", "Pumps", "HeatRecovery"),
    "other": ("Humidifier", "Cogeneration"),
}
UNEXPECTED = "unexpected"
"""In place of an end use: the meter of a resource that the model is thought not to use, which is read to make sure."""
_IMPLIED = {
    "districtheating": ("districthotwater", "hotwaterequipment", "steamequipment", "idealloads"),
    "districtcooling": ("districtchilledwater", "idealloads"),
    "naturalgas": ("coilheatinggasmultistage", "coilheatingfuel", "gasequipment", "gas"),
}
"""The types of object and of plant that draw on a resource without naming it."""
_REPORTS = re.compile(r"(?!Output:Diagnostics)(Output|UtilityCost|LifeCycleCost|RunPeriod$)")


def read_model(file: Path) -> Model:
    """Read an IDF or epJSON file, less its run periods and reports, and with its HVAC templates' defaults filled in."""
    text = decode(file.read_bytes(), file)
    if macro := re.search(r"^[ \t]*(##(?:include|def|set1|if)\w*)", text, re.MULTILINE):
        raise InputError(f"{file} has macros ({macro[1]}). Run EPMacro on it, and name the IDF that it writes.")
    with TemporaryDirectory() as folder:
        copy = Path(folder, file.name)  # idfkit parses files only
        copy.write_text(text, "utf-8")
        try:
            is_json = file.suffix.lower() in (".epjson", ".json")
            document = idfkit.load_epjson(str(copy)) if is_json else idfkit.parse_idf(copy, encoding="utf-8")
            model = json.loads(idfkit.write_epjson(document))
        except (idfkit.IdfKitError, ValueError, TypeError, AttributeError) as error:
            cause = str(error).replace(str(copy), str(file)).partition("\n")[0][:400]
            raise InputError(
                f"{file} cannot be read as an EnergyPlus model of version 9.0 or later: {cause}\nCheck that it runs "
                "in EnergyPlus; IDFVersionUpdater converts older files."
            ) from None
    if int(version_of(model).split(".")[0]) < 9:  # its run periods have no year, so weekdays and leap days go astray
        raise InputError(
            f"{file} is for EnergyPlus {version_of(model)}, and 9.0 or later is needed. IDFVersionUpdater converts it."
        )
    model = {kind: named for kind, named in model.items() if not _REPORTS.match(kind)}
    for kind, name, _ in objects(model, "*"):
        if re.search("[,;!]", name):
            raise InputError(f"{file}: {kind} '{name}' is run as IDF, where a name cannot hold , ; or !. Rename it.")
    for kind, _, fields in objects(model, "HVACTemplate:*"):
        for field, about in schema_of(model).get_inner_schema(kind)["properties"].items():
            if "default" in about and fields.get(field) in (None, ""):
                fields[field] = about["default"]
    return model


def version_of(model: Model) -> str:
    """Major and minor, such as 25.2."""
    [version] = model["Version"].values()
    return ".".join(str(version["version_identifier"]).split(".")[:2])


def schema_of(model: Model) -> Any:
    """idfkit's schema for the model's version."""
    return idfkit.get_schema(idfkit.find_closest_version((*map(int, version_of(model).split(".")), 0)))  # type: ignore[arg-type]


def matches(text: str, pattern: str) -> bool:
    """Whether text fits a pattern with `*` and `?`, in any letter case."""
    return fnmatchcase(text.lower(), pattern.lower().replace("[", "[[]"))


def objects(model: Model, *kinds: str) -> Iterator[tuple[str, str, Fields]]:
    """The type, name and fields of each object whose type fits one of the patterns."""
    for kind, named in model.items():
        if any(matches(kind, pattern) for pattern in kinds):
            yield from ((kind, name, fields) for name, fields in named.items())


def index(model: Model, *kinds: str) -> dict[str, tuple[str, Fields]]:
    """The type and fields of those objects by upper-case name, since EnergyPlus ignores case."""
    return {name.upper(): (kind, fields) for kind, name, fields in objects(model, *kinds)}


def detach_files(model: Model, folder: Path) -> dict[str, bytes]:
    """Read the schedule and table files that a model names, and rename them in it so that they travel with it."""
    attached: dict[str, bytes] = {}
    names: dict[Path, str] = {}
    for kind, name, fields in objects(model, "Schedule:File*", "Construction:WindowDataFile", "Table:*", "*ASHRAE205*"):
        for field in (field for field in fields if field.endswith("file_name")):
            given = PureWindowsPath(fields[field])
            places = (folder / given.as_posix(), folder / given.name)
            if not (path := next((place for place in places if place.is_file()), None)):
                raise InputError(f"{kind} '{name}' reads {fields[field]}, which is missing. Put it beside the model.")
            fields[field] = names.setdefault(path, f"attached-{len(names)}{path.suffix}")
            attached[fields[field]] = path.read_bytes()
    return attached


def split_templates(model: Model) -> tuple[Model, str]:
    """The model less its HVAC templates, and those as IDF with every field written out.

    Without the data dictionary, which not every engine comes with, ExpandObjects knows no defaults and skips an object
    whose last fields are left off.
    """
    schema, text = schema_of(model), ""
    for kind, name, fields in objects(model, "HVACTemplate:*"):
        values = {"name": name, **fields}
        order = schema.get_object_schema(kind)["legacy_idd"]["fields"]
        text += ",\n  ".join([f"\n{kind}", *(str(values.get(field, "")) for field in order)]) + ";\n"
    return {kind: named for kind, named in model.items() if not kind.startswith("HVACTemplate:")}, text


def resources_of(model: Model) -> dict[str, tuple[str, ...]]:
    """The resources that a model may draw on, by our meter."""
    named = {"electricity"} | {kind.lower().replace(":", "") for kind in model}
    for kind, _, fields in objects(model, "*"):
        if kind != "FuelFactors":
            types = (field for field in fields if re.search("(fuel|fuel_use|coil|boiler|chiller)_type", field))
            named |= {str(fields[field]).lower() for field in types}
    if any("IdealLoads" in kind for kind in model):
        named.add("idealloads")
    if "WaterUse:Equipment" in model and "PlantLoop" not in model:  # nothing heats its water
        named.add("districtheating")
    named |= {resource for resource, signs in _IMPLIED.items() if named.intersection(signs)}
    return {meter: names for meter, names in RESOURCES.items() if named & set(map(str.lower, names))}


def meter_names(resources: Mapping[str, tuple[str, ...]], chosen: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """Our (meter, end use) for each EnergyPlus meter to report. A meter that the study chose has no end uses."""
    others = RESOURCES.keys() - resources.keys() - chosen.keys()
    names = {f"{resource}:Facility": (meter, UNEXPECTED) for meter in others for resource in RESOURCES[meter]}
    for meter in resources.keys() - chosen.keys():
        for resource in resources[meter]:
            names[f"{resource}:Facility"] = meter, TOTAL
            names |= {f"{theirs}:{resource}": (meter, use) for use, group in END_USES.items() for theirs in group}
    return dict(sorted((names | {name: (meter, TOTAL) for meter, name in chosen.items()}).items()))


def set_reports(model: Model, span: Span, meters: Mapping[str, object]) -> None:
    """Simulate only the span's days, on their true weekdays, and report these meters by the hour."""
    [control] = model.setdefault("SimulationControl", {"control": {}}).values()
    control |= {"run_simulation_for_sizing_periods": "No", "run_simulation_for_weather_file_run_periods": "Yes"}
    period: Fields = {}
    for end, day in (("begin", span.start), ("end", span.stop - HOUR)):
        period |= {f"{end}_year": day.year, f"{end}_month": day.month, f"{end}_day_of_month": day.day}
    model["RunPeriod"] = {"Billed": period}
    model["Output:Meter:MeterFileOnly"] = {name: {"key_name": name, "reporting_frequency": "Hourly"} for name in meters}
