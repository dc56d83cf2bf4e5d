"""After the work: later bills in, the audit with its verification out."""

import logging
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from calibration.audit.result import Audit
from calibration.audit.study.loading import AnyStudy, as_study
from calibration.audit.study.values import plain_name
from calibration.audit.verification.comparison import first_day_after, verify_savings
from calibration.bills import prepare_bills, read_bills
from calibration.jobs.results import load, write_report
from calibration.readers.weather import match_bias, read_weather
from calibration.storage import check_target, staged, write_csv
from simulators.errors import InputError
from simulators.execution.pool import computing
from simulators.weather import Weather

log = logging.getLogger(__name__)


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
) -> Audit:
    """Work out the energy that a retrofit has avoided, from later bills and their weather (option D of the IPMVP).

    Args:
        audit: The audit from before the work, or its result folder.
        bills: A file or table as for `read_bills`; with several billed meters, a dict of them by meter.
        weather: Of the later bills' days: from `read_weather`, or files that it reads with no options.
        out: A folder for the audit, with the verification in its report and in `verification.csv`.
        study: The audit's own, as it was. Its simulator gives much narrower ranges than the stored emulator does.
        measures: What was done: one measure's name, or those of the whole package.
        since: The day by which the work was finished. Bills that start earlier are left out, as are always those that
            start before the audit's own ended.
        unit: Of the bills, if their files give none; likewise `date_order`.

    Returns:
        The audit. Its last check, `verification`, holds the finding.
    """
    if out is not None:
        check_target(out)
    stored = load(audit) if isinstance(audit, str | Path) else audit
    if not isinstance(stored, Audit):
        raise InputError("Verification needs the result of `koh run`, made on the bills from before the work.")
    if not isinstance(bills, Mapping):
        if len(meters := stored.bills["meter"].unique()) > 1:
            raise InputError(f"The audit has several meters, so name that of each file: {' or '.join(meters)}.")
        bills = {meters[0]: bills}
    if not isinstance(weather, Weather):
        weather = read_weather([weather] if isinstance(weather, str | Path) else list(weather))
    later = {}
    for name, source in bills.items():
        meter = plain_name(name)
        first = max(first_day_after(stored, meter), pd.Timestamp(since or pd.Timestamp.min))
        later[meter] = _later_bills(read_bills(source, unit, meter, date_order=date_order), meter, first, weather)
    done = [measures] if isinstance(measures, str) else measures
    loaded = None if study is None else as_study(study)
    if loaded is not None:
        weather = match_bias(weather, loaded.weather)
    with computing(None, None):
        verified = verify_savings(stored, later, weather, done, loaded)
    if out is not None:
        with staged(out) as draft:
            verified.write(draft)
            write_csv(verified.checks[-1].table, draft / "verification.csv")
            write_report(verified, draft, pdf=(Path(out) / "report.pdf").exists())
    return verified


def _later_bills(read: pd.DataFrame, meter: str, first: pd.Timestamp, weather: Weather) -> pd.DataFrame:
    later = read[read["start"] >= first]
    if later.empty:
        raise InputError(f"No {meter} bill starts on or after {first:%Y-%m-%d}. Give the bills from after the work.")
    bills = prepare_bills(later, meter, covered=weather.covered)
    for bill in bills.set_aside.to_dict("records"):
        dated = f"to {bill['end']:%Y-%m-%d}" if pd.isna(bill["start"]) else f"from {bill['start']:%Y-%m-%d}"
        log.warning("The %s bill %s is %s: %s", meter, dated, bill["action"], bill["reason"])
    if bills.used.empty:
        raise InputError(
            "None of the later bills can be used. Give the weather of their days; the file's runs "
            "from {:%Y-%m-%d} to {:%Y-%m-%d}.".format(*weather.covered)
        )
    weather.require(bills.periods)
    return bills.used
