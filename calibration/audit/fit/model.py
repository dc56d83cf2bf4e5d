"""From a study and its runs to the engine's model, and on to a posterior. The engine sees kWh per day."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pymc as pm
import pytensor

from calibration import koh
from calibration.audit.fit.correction import RHO
from calibration.audit.fit.design import Runs
from calibration.audit.fit.intervals import add_detail
from calibration.audit.periods import OUTPUT, SUN, TEMPERATURE, weather_inputs
from calibration.audit.study.study import Study
from simulators.errors import InputError
from simulators.priors import Prior

log = logging.getLogger(__name__)

NOISE, NOISE_FLOOR = 0.04, 0.3
"""A bill's noise is about 4% of (the bill + 0.3 × the mean bill), so that small summer bills do not dominate."""
DISCREPANCY = 0.1
"""δ is about this share of the mean bill."""
DISCREPANCY_REACH = 12.0
"""δ changes over about this many kelvin of a period's mean temperature: from one season to the next."""


@dataclass(frozen=True)
class Sampling:
    """How to sample: the seed that fixes every number, the least draws a chain, and the number of chains."""

    seed: int = 0
    draws: int = 500
    chains: int = 4


@dataclass(frozen=True, eq=False)
class Fitted:
    """A study, the runs of its simulator, and the posterior that they gave."""

    study: Study
    runs: Runs
    calibration: koh.Calibration
    sampling: Sampling


def study_model(study: Study, runs: Runs) -> pm.Model:
    """The Kennedy–O'Hagan model of a study's bills and site measurements, to inspect or extend before `koh.fit`."""
    meters = [_meter(name, study, runs) for name in study.meters]
    options = study.options
    try:
        model = koh.build_model(meters, priors=study.priors, discrepancy=options.discrepancy, method=options.method)
    except InputError as error:
        stale = " If a prior has changed since `koh design`, write a new design." * bool(study.precomputed)
        raise InputError(
            f"The bills and the building do not go together. {_out_of_reach(study, runs) or error} Check the unit of "
            f"the bills, the building's size, `units`, and that the priors are wide enough.{stale}"
        ) from None
    add_measurements(model, study)
    add_detail(model, study, runs)
    return model


def _out_of_reach(study: Study, runs: Runs) -> str:
    """A sentence on each meter whose bills add up to more, or less, than those of any run."""
    sentences = []
    for name, meter in study.meters.items():
        billed, simulated = meter.readings["kwh"].sum() / meter.days.sum(), runs.kwh[name].sum(1) / meter.days.sum()
        if not simulated.min() <= billed <= simulated.max():
            sentences.append(
                f"bills.{name} comes to {billed:,.1f} kWh a day, and the building as described would use "
                f"{simulated.min():,.1f} to {simulated.max():,.1f}."
            )
    return " ".join(sentences)


def add_measurements(model: pm.Model, study: Study) -> None:
    """Observe θ through each site measurement, with a normal error or, if it is relative, a lognormal one."""
    if not study.measurements:
        return
    table = pd.DataFrame(study.measurements)
    places, relative, sd = (
        pytensor.shared(np.array(column))
        for column in ([list(model.problem.priors).index(key) for key in table["key"]], table["relative"], table["sd"])
    )
    observed = [np.log(each.value) if each.relative else each.value for each in study.measurements]
    with model:
        theta = model["theta"][places]
        expected = pm.math.switch(relative, pm.math.log(pm.math.maximum(theta, 1e-12)), theta)
        pm.Normal("site_measurements", expected, sd, observed=pytensor.shared(np.array(observed)))


def fit_study(study: Study, runs: Runs, sampling: Sampling) -> Fitted:
    """Calibrate the study's parameters on its bills."""
    model = study_model(study, runs)
    log.info(
        "Calibrating %d parameters on %d bills", len(study.priors), sum(len(m.days) for m in study.meters.values())
    )
    calibration = koh.fit(model, seed=sampling.seed, draws=sampling.draws, chains=sampling.chains)
    return Fitted(study, runs, calibration, sampling)


def _meter(name: str, study: Study, runs: Runs) -> koh.Meter:
    meter = study.meters[name]
    x = weather_inputs(study.weather, meter.periods)
    x[SUN] += 1e-6 * np.arange(len(x))  # bills with the very same weather are still separate periods
    use = meter.readings["kwh"].to_numpy() / meter.days
    mean = np.average(use, weights=meter.days)
    simulated = runs.theta.merge(x, how="cross").assign(**{OUTPUT: (runs.kwh[name] / meter.days).ravel()})
    return koh.Meter(
        name,
        x.assign(**{OUTPUT: use}).set_axis(meter.readings["start"].dt.strftime("%Y-%m-%d")),
        simulated,
        output=OUTPUT,
        noise_weights=use + NOISE_FLOOR * mean,
        discrepancy_inputs=[TEMPERATURE],
        priors={
            "rho": RHO,
            "lambda": Prior.lognormal(NOISE**2, np.exp(1)),
            "delta_sd": Prior.lognormal(DISCREPANCY * mean, 1.7),
            "delta_length": Prior.lognormal(DISCREPANCY_REACH, 1.6),
        },
    )
