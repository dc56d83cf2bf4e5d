"""After a retrofit: the energy that was avoided, beside what was predicted (option D of the IPMVP)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from calibration.audit.fit.events import WRONG_FACTOR
from calibration.audit.periods import DAY
from calibration.audit.result import Audit, Saving
from calibration.audit.result.energy_units import energy_unit
from calibration.audit.study.study import Study
from calibration.audit.verification.baseline import emulated, simulated
from calibration.audit.verification.outcomes import PERCENTS, Totals, amount, describe, describe_prediction
from calibration.checks.base import Check, Verdict
from calibration.words import day, listed, period
from simulators.errors import InputError
from simulators.weather import Weather

NAME = "verification"
_MAX_DAYS_OFF = 31  # from a whole number of years, for the bills to be compared with a year's prediction
_MIN_SHARE = 0.05  # of all that the work changes: a meter with less is not worth naming as left out


def verify_savings(
    audit: Audit,
    bills: Mapping[str, pd.DataFrame],
    weather: Weather,
    measures: Sequence[str] = (),
    study: Study | None = None,
    remarks: Sequence[str] = (),
) -> Audit:
    """Set later bills against what the unchanged building would have used in the same weather.

    Avoided energy is the forecast bill (ρη + δ + e, with the household's drift) less the real one.

    Args:
        audit: Made before the work.
        bills: By meter, those from after it: `start`, `end` (included) and `kwh`.
        weather: Of their days.
        measures: What was done: any of the audit's measures or packages, by name. With none, nothing is predicted,
            unless the study had a single measure.
        study: The audit's own, whose simulator then gives η and the prediction. Without it η comes from the emulator,
            which is less sure in new weather, and the prediction is the audit's share of a typical year.
        remarks: Sentences about the bills, to end the finding with.

    Returns:
        The audit with a check named `verification`, in place of any earlier one. The first line of its sentence sums
        up the others. Its table has a row a bill, with the `baseline`, and the `avoided` and `predicted` kWh so far,
        as percentiles. The last row holds the totals. The columns `meter_avoided` and `meter_predicted` are for the
        row's meter alone, as is the `outcome` so far.
    """
    names = measures or (list(audit.measures) if len(audit.measures) == 1 else [])
    work = audit.saving_of(names) if names else None
    rows = pd.concat([_checked(audit, meter, own) for meter, own in bills.items()], ignore_index=True)
    baseline, saved = simulated(audit, study, rows, weather, work) if study else emulated(audit, rows, weather, work)
    rows = rows.sort_values("end", kind="stable")
    baseline, saved, rows = baseline[:, rows.index], saved[:, rows.index], rows.reset_index(drop=True)
    avoided = baseline - rows["kwh"].to_numpy()

    draws = {"baseline": baseline, "avoided": avoided.cumsum(axis=1), "predicted": saved.cumsum(axis=1)}
    draws |= {"meter_avoided": np.empty_like(avoided), "meter_predicted": np.empty_like(saved)}
    totals, outcomes = {}, pd.Series("", rows.index)
    for meter, own in rows.groupby("meter", sort=False):
        sums = [part[:, own.index].cumsum(axis=1) for part in (baseline, avoided, saved)]
        draws["meter_avoided"][:, own.index], draws["meter_predicted"][:, own.index] = sums[1:]
        days = ((own["end"] - own["start"]).dt.days + 1).cumsum().to_numpy()
        whole = np.abs(days - 365 * (days / 365).round().clip(1)) <= _MAX_DAYS_OFF
        for place, row in enumerate(own.index):
            so_far = [part[:, place] for part in sums]
            totals[str(meter)] = Totals(so_far[0], so_far[1], so_far[2] if work else None, bool(study or whole[place]))
            outcomes[row] = totals[str(meter)].outcome
    for part, values in draws.items():
        if work or "predicted" not in part:
            rows[[f"{part}_q{percent:02}" for percent in PERCENTS]] = np.percentile(values, PERCENTS, axis=0).T

    doubts = list(_doubtful_bills(rows))
    verdicts = {each.verdict for each in totals.values()}
    verdict: Verdict = "warn" if doubts or "warn" in verdicts else "pass" if "pass" in verdicts else "note"
    lines = [" ".join([*_summary(audit, totals), *doubts]), *_details(audit, rows, totals, work), *remarks]
    if not study:
        lines.append("With the study file, the simulator itself would run, and the ranges would be narrower.")
    caption = "Energy avoided as the bills come in, and what was predicted for the same days, with 90% ranges."
    check = Check(
        NAME, "Savings after the work", verdict, "\n".join(filter(None, lines)), rows.assign(outcome=outcomes), caption
    )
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
    return rows.assign(kwh=bills["kwh"].astype(float)).sort_values("start")


def _summary(audit: Audit, totals: Mapping[str, Totals]) -> Iterator[str]:
    """A sentence or two for each meter, the largest change first."""
    for meter, own in sorted(totals.items(), key=lambda item: -abs(np.median(item[1].avoided))):
        yield describe(own, meter, energy_unit(audit.units, [meter]))


def _details(audit: Audit, rows: pd.DataFrame, totals: Mapping[str, Totals], work: Saving | None) -> Iterator[str]:
    span = f"The bills run from {period(rows['start'].min(), rows['end'].max())}."
    if len(totals) > 1:
        avoided = np.sum([own.avoided for own in totals.values()], axis=0)
        span += f" In all, the energy avoided is {amount(avoided, energy_unit(audit.units, list(totals)))}."
    yield span
    for meter, own in totals.items():
        yield describe_prediction(own, meter, energy_unit(audit.units, [meter]))
    if work:
        yearly = amount(work.by_meter.sum(axis=1).to_numpy(), energy_unit(audit.units, list(work.by_meter)))
        done = listed(f"“{name}”" for name in work.includes or [work.name])
        yield f"For {done}, the audit's saving in a typical year is {yearly}."
        sizes = work.by_meter.abs().median()
        if unseen := [str(meter) for meter in sizes.index[sizes > _MIN_SHARE * sizes.sum()] if meter not in totals]:
            yield f"The work also changes the use of {listed(unseen)}, which these figures leave out."
    if any(own.verdict == "warn" for own in totals.values()):
        yield f"Check {'the work, and ' if work else ''}whether the building is now used differently."


def _doubtful_bills(rows: pd.DataFrame) -> Iterator[str]:
    """Name each bill that stands far above or below both the forecast and its meter's other bills."""
    for meter, own in rows.groupby("meter", sort=False):
        use, low, middle, high = (own[name] for name in ("kwh", "baseline_q05", "baseline_q50", "baseline_q95"))
        if len(own) < 3 or (middle <= 0).any():
            continue
        ratio = use / middle / max((use / middle).median(), 1e-9)
        far = ((ratio > WRONG_FACTOR) & (use > 2 * high)) | ((ratio < 1 / WRONG_FACTOR) & (use < low / WRONG_FACTOR))
        if far.any():
            names = listed(map(day, own.loc[far, "start"]), most=5)
            yield (
                f"The {meter} {'bill' if far.sum() == 1 else 'bills'} from {names} {'is' if far.sum() == 1 else 'are'} "
                "far out of line with the others. Look for a slipped digit, a misread meter or time away."
            )
