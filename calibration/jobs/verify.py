"""After the work: later bills in, the audit with its verification out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from calibration.audit.result import Audit
from calibration.audit.study.loading import AnyStudy, as_study
from calibration.audit.study.values import plain_name
from calibration.audit.verification.comparison import first_day_after, verify_savings
from calibration.bills import BillRecord, Options, load_bills, prepare_bills
from calibration.bills.units import named_unit
from calibration.jobs.results import load, write_report
from calibration.readers.weather import match_bias, read_weather
from calibration.storage import check_target, staged, write_csv
from calibration.words import day, listed
from simulators.errors import InputError
from simulators.execution.pool import computing
from simulators.weather import Weather


def verify(
    audit: Audit | str | Path,
    bills: Any,
    weather: Weather | str | Path | Sequence[str | Path],
    out: str | Path | None = None,
    *,
    study: AnyStudy | None = None,
    measures: str | Sequence[str] = (),
    since: date | str | None = None,
    unit: str | None = None,
    date_order: Literal["day-first", "month-first", "year-first"] | None = None,
    weather_options: Mapping[str, Any] | None = None,
) -> Audit:
    """Work out the energy that a retrofit has avoided, from later bills and their weather (option D of the IPMVP).

    Args:
        audit: The audit from before the work, or its result folder.
        bills: A file or table as for `read_bills`; with several billed meters, a dict of them by meter.
        weather: Of the later bills' days: from `read_weather`, or files for it to read.
        out: A folder for the audit, with the verification in its report and in `verification.csv`.
        study: The audit's own, as it was. Its simulator gives much narrower ranges than the stored emulator does.
        measures: What was done: the names of any of the audit's measures or packages.
        since: The day by which the work was finished. Bills that start earlier are left out, as are always those that
            start before the audit's own ended.
        unit: Of the bills, if their files give none; likewise `date_order`.
        weather_options: For `read_weather`. The position is by default that of the study.

    Returns:
        The audit. Its last check, `verification`, holds the finding.
    """
    if out is not None:
        check_target(out)
    try:
        finished = pd.Timestamp(date.fromisoformat(since) if isinstance(since, str) else since or pd.Timestamp.min)
    except ValueError:
        raise InputError(f"since is {since!r}. Give the day as YYYY-MM-DD.") from None
    stored = load(audit) if isinstance(audit, str | Path) else audit
    if not isinstance(stored, Audit):
        raise InputError("Verification needs the result of `koh run`, made on the bills from before the work.")
    if not isinstance(bills, Mapping):
        if len(meters := stored.bills["meter"].unique()) > 1:
            raise InputError(f"The audit has several meters, so name that of each file: {' or '.join(meters)}.")
        bills = {meters[0]: bills}
    loaded = None if study is None else as_study(study)
    if not isinstance(weather, Weather):
        site = {key: getattr(loaded.weather, key) for key in ("latitude", "longitude", "altitude")} if loaded else {}
        given = {key: value for key, value in (weather_options or {}).items() if value is not None}
        weather = read_weather(weather, **site | given)
    later, remarks = {}, []
    for name, source in bills.items():
        meter = plain_name(name)
        first = max(first_day_after(stored, meter), finished)
        # The work may have added solar panels, and a missed read is made good by the next, so a zero stays.
        read = _read_like_audit(stored, source, Options(unit, meter, date_order=date_order, solar=True))
        later[meter], own = _later_bills(read, meter, first, weather)
        remarks += own
    done = [measures] if isinstance(measures, str) else measures
    if loaded is not None:
        weather = match_bias(weather, loaded.weather)
    with computing(None, None):
        verified = verify_savings(stored, later, weather, done, loaded, remarks)
    if out is not None:
        with staged(out) as draft:
            verified.write(draft)
            write_csv(verified.checks[-1].table, draft / "verification.csv")
            write_report(verified, draft, pdf=(Path(out) / "report.pdf").exists())
    return verified


def _read_like_audit(audit: Audit, source: Any, options: Options) -> BillRecord:
    """Read bills at the calorific value that the audit's had, scaled to their own unit."""
    given = audit.inputs[audit.inputs["key"] == f"bills.{options.fuel}.calorific_value"]
    if given.empty:
        return load_bills(source, options)
    kwh, then = float(given["value"].item()), named_unit(given["unit"].item().removeprefix("kWh/"))
    read = load_bills(source, replace(options, calorific_value=kwh))
    if read.unit is None or (now := named_unit(read.unit)) == then:
        return read
    scaled = kwh * now.size / then.size if now.kind == then.kind else None
    return load_bills(source, replace(options, calorific_value=scaled))


def _later_bills(read: BillRecord, meter: str, first: pd.Timestamp, weather: Weather) -> tuple[pd.DataFrame, list[str]]:
    """Every bill from `first` on that has its own days and their weather, and a sentence on any others."""
    later = read.since(first)
    if later.rows.empty:
        raise InputError(f"No {meter} bill starts on or after {first:%Y-%m-%d}. Give the bills from after the work.")
    bills = prepare_bills(later, meter, covered=weather.covered, solar=True)
    weather.require(bills.periods)
    # An estimate is made good by the next actual read, so running totals need no merging.
    merged = (bills.set_aside["action"] == "merged") & (bills.step_hours is None)
    parts, left_out = bills.set_aside[merged], bills.set_aside[bills.set_aside["action"] != "merged"]
    parts = parts.loc[[bills.used["end"][bills.used["start"] <= start].max() >= start for start in parts["start"]]]
    used = pd.concat([bills.used[~bills.used["start"].isin(parts["start"])], parts[bills.used.columns]])
    used = used.astype(bills.used.dtypes)
    remarks = [
        f"The {meter} {'bill' if len(own) == 1 else 'bills'} to {listed(map(day, own['end']), most=3)} "
        f"{'is' if len(own) == 1 else 'are'} left out. {reason}"
        for reason, own in left_out.astype({"end": "datetime64[s]"}).groupby("reason")
    ]
    return used, remarks
