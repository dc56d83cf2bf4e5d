"""What the engine is told about a period: its length and its mean weather."""

import numpy as np
import pandas as pd

from simulators.weather import Weather

DAY = pd.Timedelta(days=1)
OUTPUT = "kwh_per_day"
TEMPERATURE, SUN = "outdoor_temperature", "sunshine"


def days_in(periods: np.ndarray) -> np.ndarray:
    """(n,) length in days of (n, 2) starts and exclusive ends."""
    return (periods[:, 1] - periods[:, 0]) / np.timedelta64(1, "D")


def periods_of(bills: pd.DataFrame) -> np.ndarray:
    """(n, 2) starts and exclusive ends, from a table of `start` and `end` (included)."""
    return np.column_stack([pd.to_datetime(bills["start"]), pd.to_datetime(bills["end"]) + DAY]).astype("datetime64[s]")


def ordinary(bills: pd.DataFrame) -> np.ndarray:
    """Which bills are of the building as it is now, with nothing odd about them: those with no `status`."""
    return (bills["status"] == "").to_numpy() if "status" in bills else np.ones(len(bills), bool)


def weather_inputs(weather: Weather, periods: np.ndarray) -> pd.DataFrame:
    """The known inputs x of each period: mean air temperature (°C) and mean sun on the horizontal (W/m²)."""
    return pd.DataFrame({TEMPERATURE: weather.mean("temp_air", periods), SUN: weather.mean("ghi", periods)})


def whole(weather: Weather) -> np.ndarray:
    """The (1, 2) period that the weather covers."""
    return np.array([[weather.start, weather.end]], dtype="datetime64[s]")


def months(weather: Weather) -> np.ndarray:
    """(n, 2) starts and exclusive ends of the calendar months in the weather, cut short at its own start and end."""
    edges = np.unique([weather.start, *pd.date_range(weather.start.ceil("D"), weather.end, freq="MS"), weather.end])
    return np.column_stack([edges[:-1], edges[1:]]).astype("datetime64[s]")


def bill_of(periods: np.ndarray, bills: np.ndarray) -> np.ndarray:
    """The position of the bill that holds each period, or −1."""
    position = np.searchsorted(bills[:, 0], periods[:, 0], side="right") - 1
    return np.where(periods[:, 1] <= bills[position, 1], position, -1)
