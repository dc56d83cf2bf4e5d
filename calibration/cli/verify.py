"""`koh verify`."""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from calibration.cli.options import UNTRUSTED
from simulators.errors import InputError


def verify(
    result: Path,
    /,
    *bills: str,
    weather: Annotated[list[Path], Parameter(negative=())],
    study: Path | None = None,
    measure: Annotated[list[str] | None, Parameter(negative=())] = None,
    since: date | None = None,
    out: Path | None = None,
    unit: str | None = None,
    date_order: Literal["day-first", "month-first", "year-first"] | None = None,
    weather_column: str | None = None,
    weather_unit: str | None = None,
    latitude: float | None = None,
    longitude: float | None = None,
) -> int:
    """After a retrofit, say how much energy it has avoided, beside what was predicted.

    Args:
        result: The result folder of the audit from before the work.
        bills: The later bills: a file or, with several meters, METER=FILE for each.
        weather: The weather of their days. Repeat it for several files.
        study: The audit's study file, unchanged. With it the simulator runs, and the ranges are much narrower.
        measure: A measure or package that was carried out. Repeat it for each one.
        since: The day by which the work was finished, as YYYY-MM-DD. Earlier bills are left out.
        out: Where to write the audit with its verification. By default its own folder.
        unit: Of the bills, if their files give none.
        date_order: Of the bills' dates, if it is ambiguous.
        weather_column: For a CSV of weather, its temperature column.
        weather_unit: And that column's unit.
        latitude: For a CSV of weather, the site's, in degrees north. By default that of the study.
        longitude: Likewise, in degrees east.
    """
    named = dict(each.split("=", 1) for each in bills if "=" in each and not Path(each).exists())
    if not bills or (len(named) != len(bills) and len(bills) > 1):
        raise InputError("Give one file of later bills, or one METER=FILE for each meter, as in gas=2014.csv.")
    from calibration.jobs.verify import verify

    site = {"column": weather_column, "unit": weather_unit, "latitude": latitude, "longitude": longitude}
    options = {"study": study, "measures": measure or (), "since": since, "unit": unit, "date_order": date_order}
    audit = verify(result, named or bills[0], weather, out or result, weather_options=site, **options)  # type: ignore[arg-type]
    doubt = "" if audit.trusted else "THE AUDIT'S FIT CANNOT BE TRUSTED. "
    print(f"{doubt}{audit.checks[-1].sentence}\nReport: {(out or result) / 'report.html'}")
    return 0 if audit.trusted else UNTRUSTED
