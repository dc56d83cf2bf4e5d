"""The checks of an audit, in an auditor's words."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from calibration import checks
from calibration.audit.fit.intervals import describe_detail
from calibration.audit.fit.model import Fitted
from calibration.audit.periods import ordinary
from calibration.audit.savings.saving import Saving
from calibration.audit.study.study import Study
from calibration.checks import Check, Instrument, Wording
from calibration.koh.prediction import spread_over
from calibration.words import listed

OTHER_ERROR = 0.25
"""Where a simulator names no instruments, a measurement's error is taken to be this share of the prior's sd."""


def audit_checks(
    fitted: Fitted, theta: pd.DataFrame, measures: Mapping[str, Saving], derived: pd.DataFrame
) -> tuple[Check, ...]:
    """Every check. The savings and the derived quantities have the rows of `theta`."""
    study, calibration, answers = fitted.study, fitted.calibration, _answers(measures, derived)
    bounds = {
        key: (one.shown(one.low, study.units), one.shown(one.high, study.units))
        for key, one in study.parameters.items()
    }
    found = checks.run_checks(
        calibration,
        wording(study),
        scales={name: _mean_use(fitted, name) for name in study.meters},
        judged={name: ordinary(meter.readings) for name, meter in study.meters.items()},
        bounds=bounds,
        answers=answers,
        rows=None if answers is None else spread_over(len(calibration.theta), len(answers), repeat=True),
    )
    found = tuple(_with_measurements(check, study) if check.name == "identifiability" else check for check in found)
    if answers is not None and (instruments := _instruments(study)):
        found = (checks.next_measurement(theta, answers, instruments), *found)
    return (*found, *describe_detail(study, fitted.runs, calibration))


def wording(study: Study) -> Wording:
    """Bills, and the building's keys by their labels."""
    return Wording("bill", {key: parameter.label for key, parameter in study.parameters.items() if parameter.label})


def _mean_use(fitted: Fitted, name: str) -> float:
    """The kWh a day of a meter's ordinary bills, with whatever was generated on site."""
    meter, made = fitted.study.meters[name], fitted.runs.generation.get(name)
    use, kept = meter.readings["kwh"].to_numpy() + (0 if made is None else made.mean(axis=0)), ordinary(meter.readings)
    return float(np.abs(use[kept]).sum() / meter.days[kept].sum())


def _with_measurements(check: Check, study: Study) -> Check:
    """What a site measurement taught is not credited to the bills."""
    if not (names := dict.fromkeys(wording(study).name(measurement.key) for measurement in study.measurements)):
        return check
    sentence = f"{check.sentence} What is known of {listed(names)} comes from measurement on site."
    return replace(check, title="What the bills and the site measurements can tell", sentence=sentence)


def _answers(measures: Mapping[str, Saving], derived: pd.DataFrame) -> pd.DataFrame | None:
    """Draws of what the client asks about: each measure's saving or, with no measures, the heat loss."""
    answers = {f"the saving from “{name}”": saving.draws["savings_kwh"] for name, saving in measures.items()}
    if not answers and "heat_loss_coefficient" in derived:
        answers = {"the heat-loss coefficient": derived["heat_loss_coefficient"]}
    return pd.DataFrame(answers) if answers else None


def _instruments(study: Study) -> list[Instrument]:
    """What could be measured on site and has not been, with the errors that `[[measurements]]` would give it."""
    known = {}
    for one in study.simulator.instruments.values():
        if one.key in study.priors:
            size = 1 if one.relative else study.parameters[one.key].quantity.unit(study.units).size
            known[one.key] = Instrument(one.description, one.key, one.error / size, one.relative)
    words = wording(study)
    known = known or {
        k: Instrument(f"a measured {words.name(k)}", k, OTHER_ERROR * p.sd) for k, p in study.priors.items()
    }
    measured = {measurement.key for measurement in study.measurements}
    return [instrument for key, instrument in known.items() if key not in measured]
