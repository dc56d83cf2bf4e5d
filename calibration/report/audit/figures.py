"""The charts of an audit."""

import numpy as np
import pandas as pd

from calibration.audit.periods import ordinary
from calibration.plotting.style import BLUE, GREEN, INK, ORANGE, RED, shorten
from calibration.report.audit.display import Unit, capitalised
from calibration.report.chart import Axis, Chart, day_numbers

_NEAR_DAYS = 100  # bills that were left out are drawn if they lie this near to the fitted ones


def curve_chart(
    costs: pd.Series, savings: pd.Series, best: pd.Series, budget: float | None, money: Unit, unit: Unit, label: str
) -> Chart:
    """The most that can be saved at each cost. Points are numbered from 1, and the `best` one is marked."""
    x, y = costs.to_numpy(float), unit.factor * savings.to_numpy(float)
    budgets = [budget] if budget is not None and budget < 2 * x.max() else []
    vertical = Axis.over([0, *y], ", ".join(filter(None, [label, unit.name])), unit.prefix, margin=0.12)
    chart = Chart(2.5, vertical, (Axis.over([0, *x, *budgets], "Cost after rebates", money.prefix), 1))
    (panel,) = chart.panels
    panel.line(np.r_[0, x.repeat(2)], np.r_[0, 0, y.repeat(2)[:-1]], BLUE)
    panel.dots(x, y, BLUE)
    panel.dots(x[best], y[best], GREEN, "The best package", size=3.5)
    for limit in budgets:
        panel.line([limit, limit], [vertical.low, vertical.high], ORANGE, "Your budget", dashed=True)
    panel.number(x, y)
    return chart


def bills_chart(bills: pd.DataFrame, set_aside: pd.DataFrame, unit: Unit, degrees: str) -> Chart:
    """One meter's use per day against the model, through time and against the outdoor temperature.

    Args:
        bills: The meter's rows of `Audit.bills`.
        set_aside: Its rows of `Audit.set_aside`.
        unit: For its energy.
        degrees: The unit of temperature.
    """
    days, usual = _days(bills), ordinary(bills)
    metered, simulated = _per_day(bills, unit, "kwh", "simulator")
    left_out = _left_out(set_aside, days)
    chart = _model_chart(bills, "model", BLUE, "Model, with 90% range", unit, degrees, [*metered, *simulated], left_out)
    timeline, signature = chart.panels
    timeline.line(*_steps(days, simulated), ORANGE, "Simulator alone", dashed=True)
    for rows, fill, label in ((usual, INK, "Metered"), (~usual, "white", "Counts for less")):
        timeline.dots(days.mean(axis=1)[rows], metered[rows], INK, label, fill=fill)
        signature.dots(bills["temperature"][rows], metered[rows], INK, fill=fill)
    timeline.crosses(_days(left_out).mean(axis=1), _per_day(left_out, unit, "kwh")[0], RED, "Left out")
    return chart


def discrepancy_chart(bills: pd.DataFrame, unit: Unit, degrees: str) -> Chart:
    """One meter's δ per day, laid out as in `bills_chart`."""
    chart = _model_chart(bills, "delta", ORANGE, "Discrepancy δ, with 90% range", unit, degrees, [], bills[:0])
    chart.panels[1].dots(bills["temperature"], _per_day(bills, unit, "delta")[0], ORANGE)
    return chart


def later_bills_chart(bills: pd.DataFrame, unit: Unit) -> Chart:
    """One meter's use per day after the work, against the forecast. `bills` are its rows of the verification."""
    days = _days(bills)
    metered, middle, low, high = _per_day(bills, unit, "kwh", "baseline_q50", "baseline_q05", "baseline_q95")
    chart = Chart(2.3, _daily_axis([*low, *high, *metered], bills, unit), (Axis.of_dates(days), 1))
    (timeline,) = chart.panels
    timeline.boxes(days[:, 0], days[:, 1], low, high, BLUE)
    timeline.line(*_steps(days, middle), BLUE, "Forecast without the work, with 90% range")
    timeline.dots(days.mean(axis=1), metered, INK, "Metered")
    return chart


def _daily_axis(values: list[float], bills: pd.DataFrame, unit: Unit) -> Axis:
    return Axis.over([0, *values], f"{shorten(capitalised(bills['meter'].iloc[0]), 14)}, {unit.name} a day")


def _model_chart(
    bills: pd.DataFrame,
    column: str,
    colour: str,
    label: str,
    unit: Unit,
    degrees: str,
    other_values: list[float],
    other_bills: pd.DataFrame,
) -> Chart:
    """A column per day with its range, by date and by temperature. The axes leave room for other values and bills."""
    days, outdoors = _days(bills), bills["temperature"].to_numpy()
    middle, low, high = _per_day(bills, unit, column, f"{column}_q05", f"{column}_q95")
    dates = Axis.of_dates(np.vstack([days, _days(other_bills)]))
    temperatures = Axis.over(outdoors, f"Outdoor temperature, {degrees}")
    chart = Chart(2.6, _daily_axis([*low, *high, *other_values], bills, unit), (dates, 0.69), (temperatures, 0.31))
    timeline, signature = chart.panels
    timeline.boxes(days[:, 0], days[:, 1], low, high, colour)
    timeline.line(*_steps(days, middle), colour, label)
    half = 0.02 * (temperatures.high - temperatures.low)
    signature.boxes(outdoors - half, outdoors + half, low, high, colour)
    return chart


def _left_out(set_aside: pd.DataFrame, fitted: np.ndarray) -> pd.DataFrame:
    """Those to draw. A merged bill is part of a fitted one, and bills of other years would stretch the axis."""
    bills = set_aside.dropna(subset=["start", "end", "kwh"])
    middles = _days(bills).mean(axis=1)
    merged = ((fitted[:, :1] <= middles) & (middles <= fitted[:, 1:])).any(axis=0)
    return bills[~merged & (fitted.min() - _NEAR_DAYS < middles) & (middles < fitted.max() + _NEAR_DAYS)]


def _days(bills: pd.DataFrame) -> np.ndarray:
    """(n, 2) each bill's start and exclusive end."""
    return np.column_stack([day_numbers(bills["start"]), day_numbers(bills["end"]) + 1])


def _per_day(bills: pd.DataFrame, unit: Unit, *columns: str) -> np.ndarray:
    return unit.factor * np.array([bills[name] for name in columns], float) / np.ptp(_days(bills), axis=1)


def _steps(days: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A level line over each bill's days, joined to the next bill unless there is a gap."""
    joined = np.append(days[1:, 0] <= days[:-1, 1] + 1, False)
    return days[:, [0, 1, 1]].ravel(), np.column_stack([values, values, np.where(joined, values, np.nan)]).ravel()
