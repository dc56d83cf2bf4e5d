"""A first study to edit: the embedded example, or one for the home in an HPXML file."""

import json
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path

from simulators.errors import InputError, writing

EXAMPLE = files("calibration") / "example"
SCHEMA = "study.schema.json"

_OPENING = f"""#:schema ./{SCHEMA}
# Give each measure its cost, and delete those that you will not offer. `koh check` shows how the study is read.

name = "Home"
units = "US"

[weather]
files = ["weather.csv"]  # `koh weather` fetches it

[building]
hpxml = "home.xml"
"""


def init_study(folder: str | Path, hpxml: str | Path | None = None, *, budget: float | None = None) -> Path:
    """Write a commented study with the files that it needs. No file is ever written over.

    Args:
        folder: Where to write it.
        hpxml: A home. Its study lists the measures that suit it, ready for their costs. By default the study is the
            embedded example, with its bills and weather.
        budget: For a home, the most that its best package may cost.

    Returns:
        The path of the study file.
    """
    if hpxml is None:
        if budget is not None:
            raise InputError("A budget goes with a home. Add --from HOME.xml, or set economics.budget in the study.")
        contents = {name: (EXAMPLE / name).read_bytes() for name in ("study.toml", "gas.csv", "weather.epw.xz")}
    else:
        contents = {"study.toml": "\n".join(_home_study(Path(hpxml), budget)).encode()}
        if Path(hpxml).resolve() != (Path(folder) / "home.xml").resolve():
            contents["home.xml"] = Path(hpxml).read_bytes()
    _write_new(Path(folder), contents | {SCHEMA: (EXAMPLE / SCHEMA).read_bytes()})
    return Path(folder) / "study.toml"


def _write_new(folder: Path, contents: Mapping[str, bytes]) -> None:
    targets = [folder / name for name in contents]
    if present := [str(target) for target in targets if target.exists() or target.is_symlink()]:
        raise InputError(f"{', '.join(sorted(present))} would be written over. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with writing(folder, *targets):
        for name, content in contents.items():
            with (folder / name).open("xb") as file:
                file.write(content)


def _home_study(path: Path, budget: float | None) -> Iterator[str]:
    """The study's tables, each as text. JSON spells strings and numbers as TOML does."""
    from simulators.building import totals
    from simulators.building.hpxml import read_hpxml
    from simulators.building.measures import suggest_measures

    if budget is not None and not 0 < budget < float("inf"):
        raise InputError(f"The budget is {budget:g}. Give a sum above zero.")
    home = read_hpxml(path)
    yield _OPENING
    if not home.bills:
        yield '# The file holds no bills. Give each meter that has any its own, as file = "gas.csv".\n'
    for fuel in dict.fromkeys([*home.bills, *sorted(totals.meters(home.house))]):
        price = {"electricity": '"0.16 $/kWh"', "gas": '"1.50 $/therm"', "wood": "0.04"}.get(fuel, '"3.50 $/gallon"')
        name = fuel if fuel.isalpha() else json.dumps(fuel)
        yield f"[bills.{name}]\n# price = {price}  # or a tariff; without either, the US average\n"
    for each in suggest_measures(home.house):
        values = ", ".join(f"{key} = {json.dumps(value)}" for key, value in each.set.items())
        yield (
            f"[[measures]]\nname = {json.dumps(each.name)}  # {each.reason}\nset = {{ {values} }}\n"
            f"life = {each.life:g}\n# cost =\n"
        )
    yield "[economics]\n" + ("# budget = 10000" if budget is None else f"budget = {budget:.10g}") + "\n"
    yield '[report]\n# auditor = ""\n# client = ""\n# site = ""\n'
