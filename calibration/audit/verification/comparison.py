"""After a retrofit: the energy that was avoided, beside what was predicted (option D of the IPMVP)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from calibration.audit.periods import DAY
from calibration.audit.result import Audit, Saving
from calibration.audit.study.study import Study
from calibration.audit.verification.forecast import emulated, simulated
from calibration.checks.base import Check, Verdict
from calibration.words import listed
from simulators.errors import InputError
from simulators.suggest import suggest
from simulators.weather import Weather

NAME = "verification"
_PERCENTS = (5, 50, 95)
_MONTH = 31  # days by which the bills may miss a whole number of years and still be compared with a year's prediction
_AGREES = 0.05  # the two-sided chance below which the two figures are said to differ


def verify_savings(
    audit: Audit,
    bills: Mapping[str, pd.DataFrame],
    weather: Weather,
    measures: Sequence[str] = (),
    study: Study | None = None,
) -> Audit:
    """Set later bills against what the unchanged building would have used in the same weather.

    Avoided energy is the calibrated model's bill (ρη + δ + noise) less the real one.

    Args:
        audit: Made before the work.
        bills: By meter, those from after it: `start`, `end` (included) and `kwh`.
        weather: Of their days.
        measures: What was done: the name of one measure, or of all those in the package. With none, nothing is
            predicted, unless the study had a single measure.
        study: The audit's own, whose simulator then gives η and the prediction. Without it η comes from the emulator,
            which is less sure in new weather, and the prediction is the audit's share of a typical year.

    Returns:
        The audit with a check named `verification`, in place of any earlier one. Its table has a row a bill, with the
        `baseline`, and the `avoided` and `predicted` kWh so far, as percentiles. The last row holds the totals.
    """
    saving = _done(audit, measures)
    rows = pd.concat([_checked(audit, meter, own) for meter, own in bills.items()], ignore_index=True)
    baseline, saved = (
        simulated(audit, study, rows, weather, saving) if study else emulated(audit, rows, weather, saving)
    )
    rows = rows.sort_values("end", kind="stable")
    draws = {
        "baseline": baseline[:, rows.index],
        "avoided": (baseline[:, rows.index] - rows["kwh"].to_numpy()).cumsum(1),
    }
    if saving:
        draws["predicted"] = saved[:, rows.index].cumsum(axis=1)
    rows = rows.reset_index(drop=True)
    for part, values in draws.items():
        rows[[f"{part}_q{percent:02}" for percent in _PERCENTS]] = np.percentile(values, _PERCENTS, axis=0).T

    avoided = draws["avoided"][:, -1]
    sentence = (
        f"From {rows['start'].min():%Y-%m-%d} to {rows['end'].max():%Y-%m-%d}, the work avoided {_kwh(avoided)} of "
        f"{listed(bills)}: {np.median(avoided / baseline.sum(axis=1)):.0%} of what the unchanged building would have "
        "used in the same weather."
    )
    verdict: Verdict = "note"
    if saving:
        verdict, comparison = _compare(avoided, draws["predicted"][:, -1], bool(study) or _whole_years(rows))
        sentence += comparison
        moved = saving.by_meter.abs().median() > 0.05 * saving.by_meter.abs().median().sum()
        if unseen := [str(meter) for meter in moved.index[moved] if meter not in bills]:
            sentence += f" The work also changes the use of {listed(unseen)}, which these figures leave out."
    if not study:
        sentence += " Given the study file, the simulator itself would narrow these ranges."
    caption = "Energy avoided as the bills come in, and what was predicted for the same days, with 90% ranges."
    check = Check(NAME, "Savings after the work", verdict, sentence, rows, caption)
    return replace(audit, checks=(*(other for other in audit.checks if other.name != NAME), check))


def first_day_after(audit: Audit, meter: str) -> pd.Timestamp:
    """The day after the last bill of a meter that the audit was calibrated on."""
    ends = audit.bills.loc[audit.bills["meter"] == meter, "end"]
    if ends.empty:
        raise InputError(
            f"The audit had no {meter} bills, so nothing says what that meter would have used. Verify "
            f"{listed(audit.bills['meter'].unique())}, or add the earlier {meter} bills to the study and run it again."
        )
    return ends.max() + DAY


def _checked(audit: Audit, meter: str, bills: pd.DataFrame) -> pd.DataFrame:
    first = first_day_after(audit, meter)
    rows = pd.DataFrame({"meter": meter, **{name: pd.to_datetime(bills[name]) for name in ("start", "end")}})
    if rows.empty or rows["start"].min() < first or not np.isfinite(bills["kwh"]).all():
        raise InputError(
            f"Give {meter} bills from after the work, each with its kWh, and none before {first:%Y-%m-%d}."
        )
    return rows.assign(kwh=bills["kwh"].astype(float))


def _done(audit: Audit, names: Sequence[str]) -> Saving | None:
    """The retrofit that the names stand for."""
    known = {saving.name.casefold(): saving for saving in audit.retrofits}
    chosen = {name.strip().casefold() for name in names}
    if unknown := sorted(chosen - known.keys()):
        titles = [saving.name for saving in audit.retrofits]
        raise InputError(f"The audit has no measure {unknown[0]!r}. {suggest(unknown[0], titles)}")
    if len(chosen) == 1 or (not chosen and len(known) == 1):
        return known[next(iter(chosen or known))]
    if not chosen or (audit.package and chosen == {name.casefold() for name in audit.package.includes}):
        return audit.package if chosen else None
    raise InputError(
        "The audit did not work out just these measures together, and savings do not add up. Run the study with only "
        "these measures, then verify its package."
    )


def _whole_years(rows: pd.DataFrame) -> bool:
    days = ((rows["end"] - rows["start"]).dt.days + 1).groupby(rows["meter"]).sum()
    return bool(((days - 365 * (days / 365).round().clip(lower=1)).abs() <= _MONTH).all())


def _compare(avoided: np.ndarray, predicted: np.ndarray, comparable: bool) -> tuple[Verdict, str]:
    sentence = f" The audit predicted {_kwh(predicted)}"
    if not comparable:
        return "note", f"{sentence}, which is only a guide: it is for whole years, and savings vary with the season."
    short = np.mean(avoided < predicted)
    if short > 1 - _AGREES / 2:
        return (
            "warn",
            f"{sentence}, so the work falls short. Check it, and whether the building is now used differently.",
        )
    return "pass", sentence + (
        ", so the work does better." if short < _AGREES / 2 else ", and the two agree within their ranges."
    )


def _kwh(draws: np.ndarray) -> str:
    low, middle, high = np.percentile(draws, _PERCENTS)
    decimals = min(0, 1 - int(np.log10(max(high - low, 1))))
    low, middle, high = (f"{round(value, decimals) + 0.0:,.0f}".replace("-", "−") for value in (low, middle, high))
    return f"{middle} kWh (90% range: {low} to {high})"
