"""The review of a study that has been read.

A value that is possible, but far more often a slip, is refused before the fit unless the study confirms it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from calibration.audit.study.economics import Economics
from calibration.audit.study.economics.prices import DOLLARS, PRICES
from calibration.audit.study.errors import Errors
from calibration.audit.study.measures import Measure, retrofits, uncertain_changes
from calibration.audit.study.schema import StudyFile
from calibration.audit.study.values import probable_unit
from calibration.bills.units import fuel_in, kwh_per
from simulators.base import Simulator
from simulators.parameters import Parameter, Value, centre
from simulators.priors import Prior
from simulators.units import System

LIKE_DOLLARS = (*DOLLARS, "€", "EUR", "£", "GBP", "CHF", "CAD", "AUD")
PRICE_RANGE = (1 / 8, 6)
"""Times the US average. The smallest usual slip, a litre taken for a kWh, is a factor of seven."""
MAX_FACTOR, MAX_PARAMETERS = 5.0, 50
WORSE, WORSE_THAN_ASSUMED = 0.5, 0.9
"""The chance of making an element worse above which a measure is a slip; if the study leaves the element out."""
PRICE_UNITS = {"gas": ("therm", "m3"), "oil": ("gallon", "litre"), "propane": ("gallon", "litre")}


def check_prices(economics: Economics, errors: Errors) -> None:
    """Prices in cents, or for another unit than the study says."""
    for meter, price in economics.prices.items() if economics.currency in LIKE_DOLLARS else ():
        fuel = fuel_in(meter) or ""
        times = price * kwh_per("MMBtu") / PRICES.get(fuel, PRICES["gas"])
        if times > PRICE_RANGE[1] * (1 if fuel in PRICES else PRICES["electricity"] / PRICES["gas"]):
            units = [unit for unit in PRICE_UNITS.get(fuel, ("MWh",)) if times / kwh_per(unit, fuel) > PRICE_RANGE[0]]
            hint = "If it is in cents, divide it by 100." + "".join(
                f' If it is per {unit}, add price_unit = "{unit}".' for unit in units
            )
        elif 0 < times < PRICE_RANGE[0] and fuel in PRICES:
            hint = "If it is per kWh, leave out price_unit."
        else:
            continue
        cause = f"{price:.3g} {economics.currency} a kWh is {times:.3g} times the usual price in the US. {hint}"
        errors.slip(f"bills.{meter}.price", cause)


def review(
    file: StudyFile,
    simulator: Simulator,
    measures: Sequence[Measure],
    bills: Mapping[str, pd.DataFrame],
    errors: Errors,
) -> list[str]:
    """Check the building at its priors' medians, before and after each measure, and return the meters that it uses."""
    priors = {key: one.value for key, one in simulator.parameters.items() if isinstance(one.value, Prior)}
    if not 1 <= len(priors) <= MAX_PARAMETERS:
        errors.add(
            "building",
            f"{len(priors)} keys have a prior, and 1 to {MAX_PARAMETERS} can be calibrated. Give what is uncertain as "
            "a prior, such as { uniform = [low, high] }, and the rest as numbers.",
        )
    middle, draws = _medians(priors), _medians(uncertain_changes(measures))
    today = simulator.meters(case := simulator.apply(middle))
    for fuel, table in file.bills.items():
        if today and table.file is not None and fuel not in today:
            errors.add(
                f"bills.{fuel}",
                f"nothing in the building draws on this meter; it uses {', '.join(today)}. Rename the table, or give "
                "the building something that does, with heating_fuel, hot_water_fuel or, in your own model, outputs.",
            )
    fuels = [*today, *file.building.meters]
    for name, parts in retrofits(measures).items():
        if not any(errors.within(measure.key) for measure in parts):
            with errors.at(parts[0].key if len(parts) == 1 else f"measures, “{name}”"):
                fuels += simulator.meters(simulator.apply(middle, [measure.change(draws) for measure in parts]))
    if not today:  # the model cannot say, so a fuel that a measure names is taken to be a meter
        words = (value for measure in measures for value in measure.set.values() if isinstance(value, str))
        fuels += [word for word in words if word in file.bills or word == fuel_in(word)]
    _check_building(simulator, case, bills, file.system, errors)
    _check_measures(measures, simulator, draws, file.system, errors)
    return fuels


def _medians(priors: Mapping[str, Prior]) -> pd.DataFrame:
    return pd.DataFrame({key: centre(prior) for key, prior in priors.items()}, index=[0])


def _check_building(
    simulator: Simulator, case: pd.DataFrame, bills: Mapping[str, pd.DataFrame], system: System, errors: Errors
) -> None:
    """Each stated value against its usual range, and the simulator's own review of the building at `case`."""
    parameters = simulator.parameters
    for key, value in simulator.stated.items():
        if cause := _unusual(value, parameters[key], system):
            errors.slip(f"building.{key}", cause, key)
    for finding in simulator.review(case, bills):
        if finding.level == "failure":
            errors.slip(f"building.{finding.subject}", finding.text, finding.subject)
        else:
            errors.findings.append(finding)


def _check_measures(
    measures: Sequence[Measure], simulator: Simulator, draws: pd.DataFrame, system: System, errors: Errors
) -> None:
    """Unusual values, percentages typed as factors, and measures that make their own element worse."""
    for measure in measures:
        causes = {f".scale.{k}": _odd_factor(one, simulator.parameters[k]) for k, one in measure.scale.items()}
        switches = any(isinstance(value, str) for value in measure.set.values())  # efficiencies of two fuels differ
        for key, value in measure.set.items():
            low, high = simulator.bounds(key, measure.set)
            parameter = replace(simulator.parameters[key], low=low, high=high)
            comparable = not (switches and parameter.better == "higher")
            causes[f".set.{key}"] = _unusual(value, parameter, system) or comparable * _worse(value, parameter, system)
        for finding in simulator.review_change(measure.change(draws)):
            if finding.level == "failure":
                causes[f".set.{finding.subject}" if finding.subject else ""] = f"this {finding.text}"
            else:
                errors.findings.append(replace(finding, text=f"{measure.name} {finding.text}", subject=measure.name))
        for place, cause in causes.items():
            if cause:
                other_names = f"measures.{measure.name}{place}", f"measures{place}"
                errors.slip(measure.key + place, f"in “{measure.name}”, {cause}", *other_names)


def _unusual(value: Value, parameter: Parameter, system: System) -> str:
    middle, (low, high) = centre(value), parameter.usual
    if isinstance(middle, str) or not (middle < low or middle > high):
        return ""
    side, end = ("below", low) if middle < low else ("above", high)
    return (
        f"{parameter.write(middle, system)} is unusual: few buildings are {side} {parameter.write(end, system)}. "
        f"{probable_unit(value, parameter, system)}"
    )


def _worse(value: Value, parameter: Parameter, system: System) -> str:
    new, now = centre(value), parameter.value
    if parameter.better is None or isinstance(new, str) or isinstance(now, str):
        return ""
    below, above = (now.cdf(new), 1 - now.cdf(new)) if isinstance(now, Prior) else (now < new, now > new)
    if not (below if parameter.better == "lower" else above) > (WORSE_THAN_ASSUMED if parameter.source else WORSE):
        return ""
    return (
        f"{parameter.write(new, system)} is worse than the {parameter.write(centre(now), system)} of today, "
        f"since {parameter.better} is better. One of the two is probably in another unit. Type each with its unit"
        + "".join(f', as in "{unit.write(13)}"' for unit in parameter.quantity.others[:1] if unit.reciprocal)
        + "."
    )


def _odd_factor(factor: Value, parameter: Parameter) -> str:
    times = float(centre(factor))
    if times > MAX_FACTOR:
        share = times / 100
        if parameter.better == "higher":
            return f"{times:g} is probably a percentage, and a scale is a factor. Type {1 + share:g} to add {times:g}%."
        taken = f"Type {1 - share:.3g} to take off {times:g}%." if share < 1 else f"Type {share:g}."
        return f"{times:g} is probably a percentage, and a scale is a factor. {taken}"
    if parameter.better and (times > 1 if parameter.better == "lower" else times < 1):
        side = "below" if parameter.better == "lower" else "above"
        return f"a factor of {times:g} makes the building worse, since {parameter.better} is better. Type one {side} 1."
    return ""
