"""`koh weather`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def weather(
    study: Path | None = None,
    /,
    *,
    out: Path,
    postcode: str | None = None,
    latitude: float | None = None,
    longitude: float | None = None,
    start: Annotated[str | None, Parameter(name="--from")] = None,
    end: Annotated[str | None, Parameter(name="--to")] = None,
    years: int = 10,
    timezone: str | None = None,
    timeout: float = 120,
) -> None:
    """Download the hourly weather of the billed years, and enough more for a typical year, from NASA POWER.

    Only a position rounded to a tenth of a degree and the dates are sent. No other command uses the network.

    Args:
        study: A study or an HPXML file, which gives the place and the billed days.
        out: The file to write, such as weather.csv or weather.epw.
        postcode: A US ZIP code.
        latitude: Degrees north.
        longitude: Degrees east; west is negative.
        start: The first billed day, as 2024-01-31.
        end: The last billed day. By default the newest that the service has.
        years: How many whole years the file holds at least.
        timezone: The IANA zone whose standard time the file keeps. By default the postcode's, or by the longitude.
        timeout: Seconds to wait for each year.
    """
    from calibration.jobs.weather import fetch_weather

    place = {"postcode": postcode, "latitude": latitude, "longitude": longitude}
    found = fetch_weather(out, study, **place, start=start, end=end, years=years, timezone=timezone, timeout=timeout)  # type: ignore[arg-type]
    first, last = found.covered
    written = f"{out}: {first:%Y-%m-%d} to {last:%Y-%m-%d} at {found.latitude:g}, {found.longitude:g}."
    print(written, *found.notes, sep="\n")
