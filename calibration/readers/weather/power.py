"""Hourly weather from NASA POWER, through pvlib's client. This is the only module that uses the network."""

import hashlib
import json
import logging
import os
import time
from concurrent.futures import Future
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from threading import Thread
from typing import Any

import numpy as np
import pandas as pd
from platformdirs import user_cache_path

from simulators.errors import InputError

URL = "https://power.larc.nasa.gov/api/temporal/hourly/point"
FIRST_DAY = date(2001, 1, 1)
PAUSES = (2.0, 8.0)
"""Seconds before each further try of a request that the service was too busy for."""
SETTLED = timedelta(days=180)
"""The service replaces its early estimates within a few months. A year fetched sooner is kept for one day only."""
COLUMNS = {
    "T2M": ("Temperature (C)", {"C"}),
    "T2MDEW": ("Dew point (C)", {"C"}),
    "PS": ("Surface pressure (kPa)", {"kPa"}),
    "WS10M": ("Wind speed (m/s)", {"m/s"}),
    "ALLSKY_SFC_SW_DWN": ("GHI (W/m2)", {"Wh/m^2", "W/m^2", "W m-2"}),
    "ALLSKY_SFC_SW_DIFF": ("DHI (W/m2)", {"Wh/m^2", "W/m^2", "W m-2"}),
    "ALLSKY_SFC_SW_DNI": ("DNI (W/m2)", {"Wh/m^2", "W/m^2", "W m-2"}),
    "ALLSKY_SFC_LW_DWN": ("Sky infrared (W/m2)", {"Wh/m^2", "W/m^2", "W m-2"}),
}
"""For each of the service's parameters, its name in the file and the spellings of the unit that it must come in."""

log = logging.getLogger(__name__)


def today() -> date:
    """The date in UTC."""
    return datetime.now(UTC).date()


def fetch_year(latitude: float, longitude: float, year: int, timeout: float) -> tuple[pd.DataFrame, float]:
    """A year and a day on either side, by the start of each hour in UTC, NaN where missing; and the altitude in m.

    It comes from the cache if it is there. `KOH_WEATHER_URL` and `KOH_WEATHER_CACHE` replace its address and folder.
    """
    url = os.environ.get("KOH_WEATHER_URL") or URL
    first, last = max(date(year - 1, 12, 31), FIRST_DAY), min(date(year + 1, 1, 1), today())
    folder = Path(os.environ.get("KOH_WEATHER_CACHE") or user_cache_path("koh-calibration") / "weather")
    key = hashlib.sha256(repr((url, latitude, longitude, year, list(COLUMNS))).encode()).hexdigest()[:24]
    if cached := _read_cache(path := folder / f"{year}-{key}.npz", last):
        return cached
    hours, altitude = _download(url, latitude, longitude, first, last, timeout)
    _write_cache(path, hours, altitude)
    return hours, altitude


def _read_cache(path: Path, last: date) -> tuple[pd.DataFrame, float] | None:
    try:
        with path.open("rb") as file, np.load(file) as stored:
            hours, fetched = pd.DataFrame(stored["values"], stored["times"], list(COLUMNS)), stored["fetched"].item()
            final = fetched - last > SETTLED and hours["T2M"].notna().mean() > 0.99
            return (hours, float(stored["altitude"])) if final or fetched == today() else None
    except Exception:  # whatever is wrong with a cached file, it is downloaded again
        return None


def _write_cache(path: Path, hours: pd.DataFrame, altitude: float) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        times, fetched = hours.index.to_numpy(), np.datetime64(today())
        np.savez_compressed(path, values=hours.to_numpy(), times=times, altitude=altitude, fetched=fetched)
    except OSError as error:
        log.warning("The weather could not be cached in %s (%s).", path.parent, error.strerror)


def _download(
    url: str, latitude: float, longitude: float, first: date, last: date, timeout: float
) -> tuple[pd.DataFrame, float]:
    import requests

    asked = f"NASA POWER, asked for {first} to {last},"
    later = "What was downloaded so far is cached, so run the same command again later."
    for pause in (*PAUSES, None):
        try:
            hours, about = _request(url, latitude, longitude, first, last, timeout)
            units = {name: about["parameters"][name]["units"] for name in COLUMNS}
            hours, altitude = hours[list(COLUMNS)].astype(float).tz_localize(None), float(about["altitude"])
            break
        except TimeoutError:
            raise InputError(f"{asked} did not answer in {timeout:g} s. {later} --timeout waits longer.") from None
        except requests.HTTPError as error:
            if (reason := _refusal(error.args[0])) is not None:
                raise InputError(f"{asked} refused: {reason} Check the place and the dates.") from None
            cause = f"is busy or out of order ({json.dumps(error.args[0])[:200]})"
        except (requests.JSONDecodeError, KeyError, IndexError, TypeError, ValueError, AttributeError):
            cause = "sent a reply that is not weather, as it does when it is down, and as a network's sign-in page does"
        except requests.RequestException as error:
            cause = f"could not be reached ({type(error).__name__}). Check the connection, and any proxy or firewall"
        if pause is None:
            raise InputError(f"{asked} {cause}. {later}")
        log.info("No weather came; trying again in %g s.", pause)
        time.sleep(pause)
    if wrong := [name for name, (_, known) in COLUMNS.items() if units[name] not in known]:
        raise InputError(
            f"{asked} gave {wrong[0]} in {units[wrong[0]]!r:.30}, a unit that this version does not expect. Update "
            "koh-calibration, or download an EPW file from the service's own site."
        )
    return hours, altitude


def _request(url: str, latitude: float, longitude: float, first: date, last: date, timeout: float) -> Any:
    """pvlib's client takes no time-out, so it runs in a thread that does not keep the program alive."""
    from pvlib.iotools import get_nasa_power

    reply: Future[Any] = Future()

    def call() -> None:
        try:
            reply.set_result(
                get_nasa_power(latitude, longitude, first, last, list(COLUMNS), map_variables=False, url=url)
            )
        except Exception as error:
            reply.set_exception(error)

    Thread(target=call, daemon=True).start()
    return reply.result(timeout)


def _refusal(body: object) -> str | None:
    """The service's own reasons, if it found fault with the request. Trying again would not help then."""
    reasons = (body.get("messages") or body.get("detail")) if isinstance(body, dict) else None
    if not isinstance(reasons, list):
        return None
    text = " ".join(str(reason.get("msg", "") if isinstance(reason, dict) else reason) for reason in reasons)
    return "".join(filter(str.isprintable, text))[:400]
