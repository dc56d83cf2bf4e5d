"""`koh simulate`."""

import json as jsonlib
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from simulators.errors import InputError

if TYPE_CHECKING:
    from calibration.jobs.simulate import SimulatedYear

BAD_INPUT = 2


def simulate(
    files: list[str], /, *, weather: Path | None = None, json: Annotated[bool, Parameter(negative=())] = False
) -> int:
    """Run HPXML files or studies for a year as they are described, with no calibration.

    A bad file does not stop the rest; the exit status is then 2.

    Args:
        files: HPXML files, or studies.
        weather: A weather file, or a folder that holds the EPW file which each HPXML file names.
        json: Print a line of JSON for each file.
    """
    from calibration.jobs.simulate import simulate

    status = 0
    for file in files:
        try:
            year = simulate(file, weather)
        except InputError as error:
            status = BAD_INPUT
            if json:
                print(jsonlib.dumps({"file": file, "error": str(error)}), flush=True)
            print(f"koh: {'' if Path(file).name in str(error) else f'{file}: '}{error}", file=sys.stderr)
        else:
            print(jsonlib.dumps({"file": file, **asdict(year)}) if json else _table(file, year), flush=True)
    return status


def _table(file: str, year: "SimulatedYear") -> str:
    rows = []
    for fuel, kwh in year.kwh.items():
        uses = sorted(year.end_uses.get(fuel, {}).items(), key=lambda pair: -pair[1])
        rows += [(fuel, kwh), *((f"  {use.replace('_', ' ')}", each) for use, each in uses)]
    rows += [("generated", year.generation_kwh), *((f"{name} delivered", kwh) for name, kwh in year.loads.items())]
    lines = [f"{file}, in kWh a year", *(f"  {name:<22}{kwh:>9,.0f}" for name, kwh in rows if kwh)]
    lines += [f"  Not modelled: {name}" for name in year.not_modelled] + [f"  {note}" for note in year.notes]
    return "\n".join(lines) + "\n"
