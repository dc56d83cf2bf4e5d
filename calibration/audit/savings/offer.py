"""All that an audit says of its measures: their savings, the quote, and what was assumed in pricing them."""

import calendar
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from calibration.audit.savings.packages import METERS, Packages
from calibration.audit.savings.quote import Quote
from calibration.audit.savings.retrofits import Retrofits
from calibration.audit.savings.saving import Saving
from calibration.audit.study.measures import PACKAGE
from calibration.audit.study.study import Study
from calibration.bills.units import fuel_in
from calibration.economics.search import Overlaps
from simulators.findings import Finding


def find_savings(retrofits: Retrofits) -> tuple[dict[str, Saving], Saving | None, Quote, list[Finding]]:
    """What each measure saves; what all do together, if there are two; the quote; and findings on them."""
    study, today = retrofits.study, retrofits.today
    singles, savings = [measure.name for measure in study.measures], {}
    quote, findings = Quote(today.bills, today.generation.loc[:, today.generation.any()]), list[Finding]()
    if singles:
        sets = {name: retrofits.chosen(measures) for name, measures in study.retrofits.items()}
        packages = Packages(retrofits, np.array(list(sets.values())))
        best = packages.best()
        additions, curve, found = packages.additions(best), packages.curve(best), packages.overlaps
        packages.explore()
        savings = {name: packages.saving(name, chosen) for name, chosen in sets.items()}
        quote = replace(
            quote,
            searched=packages.searched,
            best=best,
            packages={name: savings[name] for name in study.packages},
            curve=curve,
            additions=additions,
            overlaps=Overlaps(found.sizes, found.sets, found.values[:, METERS]),
            alternatives=[[a.name, b.name] for a, b in combinations(study.measures, 2) if a.replaces & b.replaces],
        )
        findings += packages.findings()
    generates = any(effect.generated.any() for effect in retrofits.alone) or not quote.generation.empty
    findings += _tariff_findings(study, generates)
    return {name: savings[name] for name in singles}, savings.get(PACKAGE), quote, findings + retrofits.year.failures


def _tariff_findings(study: Study, generates: bool) -> Iterator[Finding]:
    """What was assumed in pricing, where it bears on this building."""
    for meter, price in study.pricing.meters.items():
        tariff = price.tariff
        if tariff.demand:
            text = (
                f"Demand charges on {meter} are priced on the simulator's hourly peaks. Real peaks are sharper, so "
                "the bills may be higher than stated, both before and after."
            )
            yield Finding("tariff.demand", text, subject=meter)
        if generates and fuel_in(meter) == "electricity":
            paid = "are sold" if np.any(tariff.export) else "earn nothing"
            text = f"Exports {paid} under this tariff ({tariff.metering})."
            if tariff.metering == "net metering":
                month = calendar.month_name[tariff.true_up]
                text = f"Exports offset later use kWh for kWh. Any that are left at the end of {month} {paid}."
            yield Finding("tariff.export", f"{text} If that is not so, set bills.{meter}.tariff.export.", subject=meter)
