"""The weather of a place, downloaded into a file that an audit reads."""

import logging
import re
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from calibration.readers.clocks import DAY, HOUR, standard_offset
from calibration.readers.files import OPENERS, read_bytes
from calibration.readers.weather import power, read_weather
from calibration.readers.weather.site import check_limits, locate_postcode
from simulators.errors import InputError, writing
from simulators.weather import Weather

TYPICAL_YEARS = 10
"""Whole years whose mean stands for a typical one. The mean of ten has a third of one year's scatter."""
TITLE = "Hourly weather from the NASA POWER project; downloaded by koh weather"
_DELAY = timedelta(days=14)  # the newest days reach the service about a week late

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Request:
    """A place and the billed days, as far as they are known."""

    latitude: float | None = None
    longitude: float | None = None
    postcode: str | None = None
    utc_offset: float | None = None
    start: date | None = None
    end: date | None = None


def fetch_weather(
    out: str | Path,
    study: str | Path | None = None,
    *,
    postcode: str | None = None,
    latitude: float | None = None,
    longitude: float | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
    years: int = TYPICAL_YEARS,
    timezone: str | None = None,
    timeout: float = 120,
) -> Weather:
    """Download hourly weather from NASA POWER, write it to a file, and return it as `read_weather` reads that file.

    Only the position, rounded to a tenth of a degree, and the dates are sent. Each year is cached.

    Args:
        out: The file: a table, or an EPW file if its name says so; with `.gz` or `.xz` added, packed.
        study: A study or an HPXML file, which gives the place and the billed days. The other arguments override it.
        postcode: A US ZIP code, which is looked up on this computer.
        latitude: Degrees north.
        longitude: Degrees east.
        start: The first billed day.
        end: The last. By default the newest that the service has.
        years: How many whole years the file holds at least, so that their mean is a typical year.
        timezone: The IANA zone whose standard time the file keeps. By default the postcode's, or by the longitude.
        timeout: Seconds to wait for each year.
    """
    out = _checked_target(Path(out))
    if not (0 <= years <= 30 and 0 < timeout <= 3600):
        raise InputError("years must be from 0 to 30, and timeout from a moment to 3,600 seconds. Correct it.")
    if (latitude is None) != (longitude is None) or (postcode is not None and latitude is not None):
        raise InputError("Give either a postcode (--postcode), or both a latitude and a longitude.")
    request = _Request() if study is None else _from_file(Path(study), dated=start is None or end is None)
    if postcode is not None or latitude is not None:
        request = _Request(latitude, longitude, postcode, None, request.start, request.end)
    request = replace(request, start=_day(start, "--from") or request.start, end=_day(end, "--to") or request.end)
    north, east, clock = _place(request, study)
    clock = standard_offset(timezone, power.today().year) if timezone else clock
    wanted = _years(request, years)

    parts = []
    for number, year in enumerate(wanted, start=1):
        log.info("Weather of %d at %.1f, %.1f (%d of %d)", year, north, east, number, len(wanted))
        hours, altitude = power.fetch_year(north, east, year, timeout)
        parts.append(hours)
    hours = _whole_days(pd.concat(parts).groupby(level=0).last(), clock, wanted)
    site = {"Latitude": north, "Longitude": east, "Elevation (m)": round(altitude), "Time zone": clock}
    weather = _write(out, hours, site)
    if request.end and request.end > (last := weather.covered[1].date()):
        log.warning("The service has weather only to %s, so later bills cannot be used yet.", last)
    return weather


def _checked_target(out: Path) -> Path:
    """Refuse, before any download, to write where it cannot be done or over what cannot be downloaded again."""
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"{out}: this is not a file in a folder that exists. Give a name such as weather.csv.")
    if out.exists() and out.stat().st_size and not re.search(rb"koh[ -](weather|calibration)", read_bytes(out)[:200]):
        raise InputError(
            f"{out}: the file exists, and `koh weather` did not write it. Give another name, or delete it."
        )
    return out


def _day(given: date | str | None, option: str) -> date | None:
    try:
        return None if given is None else date.fromisoformat(str(given)[:10])
    except ValueError:
        raise InputError(f"{option} is {given!r:.40}, which is no date. Write it as 2024-01-31.") from None


def _from_file(path: Path, dated: bool) -> _Request:
    """The place and the billed days of a study or an HPXML file. The study's weather need not exist yet."""
    from calibration.audit.study.errors import Errors
    from calibration.audit.study.loading import study_file, study_tables
    from calibration.audit.study.schema import validate
    from calibration.audit.study.values import locate
    from calibration.bills import load_bills

    content, errors = study_tables(path := study_file(path)), Errors()
    weather, building = (own if isinstance(own := content.get(name), dict) else {} for name in ("weather", "building"))
    building = {key: value for key, value in building.items() if key in ("hpxml", "hpxml_building")}
    tables = {"weather": weather | {"files": ["-"]}, "bills": content.get("bills", {}), "building": building}
    file = validate(tables, errors)
    errors.raise_any()
    assert file.weather is not None
    request, days = _Request(), []
    if home := file.building.home(path.parent):
        request = _Request(home.site.latitude, home.site.longitude, home.site.postcode, home.site.utc_offset)
        days = [day for bills in home.bills.values() for day in (bills["start"].min(), bills["end"].max() - HOUR)]
    if file.weather.latitude is not None:
        request = replace(request, latitude=file.weather.latitude, longitude=file.weather.longitude)
    if file.weather.timezone:
        request = replace(request, utc_offset=standard_offset(file.weather.timezone, power.today().year))
    own_days = []
    for fuel, table in file.bills.items():
        if dated and table.file is not None:
            try:
                rows = load_bills(locate(table.file, path.parent), table.options(fuel, solar=False)).rows
            except InputError:  # only the dates matter here, so it need not be known whether there are panels
                rows = load_bills(locate(table.file, path.parent), table.options(fuel, solar=True)).rows
            own_days += [rows["start"].min(), rows["end"].max()]
    days = own_days or days
    return replace(request, start=min(days).date(), end=max(days).date()) if days else request


def _place(request: _Request, study: str | Path | None) -> tuple[float, float, float]:
    """The latitude and the longitude as they are sent, and the UTC offset of standard time."""
    north, east, clock = request.latitude, request.longitude, request.utc_offset
    if (north is None or east is None) and request.postcode is not None:
        north, east, zone, name = locate_postcode(request.postcode)
        log.info("The postcode is that of %s.", name)
        clock = standard_offset(zone, power.today().year) if clock is None and zone else clock
    if north is None or east is None:
        lacking = f"{study} does not say where the building is" if study else "The weather needs a place"
        raise InputError(f"{lacking}. Give --postcode, or --latitude and --longitude.")
    check_limits({"latitude": north, "longitude": east})
    return round(north, 1), round(east, 1), float(round(east / 15)) if clock is None else clock


def _years(request: _Request, typical: int) -> range:
    """The billed years, and whole ones before them (or else after them) until there are enough."""
    now, oldest = power.today(), power.FIRST_DAY
    start, end = request.start or min(request.end or now, now), request.end or now
    if end < start and start <= now:
        raise InputError(f"The period {start} to {end} ends before it starts. Swap --from and --to.")
    if not oldest <= start <= now:
        raise InputError(
            f"NASA POWER has hourly weather from {oldest} to about a week ago, and {start} is not within that. "
            "Check the dates, or give a later first day with --from."
        )
    newest_whole, last = (now - _DELAY).year - 1, min(end, now).year
    first = max(min(start.year, min(last, newest_whole) - typical + 1 if typical else last), oldest.year)
    return range(first, max(last, min(first + typical - 1, newest_whole)) + 1)


def _whole_days(hours: pd.DataFrame, clock: float, years: range) -> pd.DataFrame:
    """The hours of these years in standard time, without a first or a last day that is unfinished."""
    hours = hours.set_axis(hours.index + clock * HOUR)
    hours = hours[hours.index.year.isin(years)]
    known = hours["T2M"].notna().groupby(hours.index.normalize()).sum()
    whole = known.index[known == DAY / HOUR]
    if whole.empty:
        raise InputError(
            f"NASA POWER has no temperatures for {years[0]} to {years[-1]} at this place yet. Its newest are about a "
            "week old: ask for earlier dates, or try again later."
        )
    return hours[(hours.index >= whole[0]) & (hours.index < whole[-1] + DAY)]


def _write(out: Path, hours: pd.DataFrame, site: dict[str, float]) -> Weather:
    """Replace the file only by one that has been read back."""
    header = "".join([f"{TITLE}\n", *(f"{key},{value:g}\n" for key, value in site.items()), "\n"])
    table = hours.rename(columns={name: spelt for name, (spelt, _) in power.COLUMNS.items()}).round(2)
    table.index = pd.Index(table.index.to_numpy("datetime64[m]").astype(str), name="Hour starting")
    with writing(out), TemporaryDirectory(dir=out.parent, prefix=".weather-") as folder:
        draft = Path(folder) / "weather"
        draft.write_text(header + table.to_csv(lineterminator="\n"), encoding="ascii")
        try:
            weather = read_weather(draft)
        except InputError as error:
            raise InputError(str(error).replace(str(draft), "The weather that NASA POWER sent")) from None
        if ".epw" in map(str.lower, out.suffixes):
            if weather.gaps:
                raise InputError(f"{out}: the weather has long gaps, which an EPW file would hide. Write a .csv file.")
            weather.write_epw(draft)
        content = draft.read_bytes()
        with OPENERS.get(out.suffix.lower(), open)(draft, "wb") as file:
            file.write(content)
        draft.replace(out)
    return weather
