"""From a study and its runs to the engine's model, and on to a posterior. The engine sees kWh per day."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
from scipy import special

from calibration import koh
from calibration.audit.fit.design import Runs
from calibration.audit.fit.errors import DEGREES_OF_FREEDOM, RHO, TERMS, WEATHER_LENGTH, shapes
from calibration.audit.fit.history import History, find_history, ordinary_bills
from calibration.audit.fit.intervals import add_detail
from calibration.audit.periods import OUTPUT, SUN, TEMPERATURE, weather_inputs
from calibration.audit.study.study import Study
from simulators.errors import InputError
from simulators.priors import Prior

log = logging.getLogger(__name__)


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
    histories: Mapping[str, History] | None = None


def study_model(study: Study, runs: Runs, histories: Mapping[str, History] | None = None) -> pm.Model:
    """The Kennedy–O'Hagan model of a study's bills and site measurements, to inspect or extend before `koh.fit`.

    Each meter's history is found from the runs, unless it is given.
    """
    histories = histories or {name: find_history(study, runs, name) for name in study.meters}
    meters = [_meter(name, study, runs, histories[name]) for name in study.meters]
    options = study.options
    try:
        model = koh.build_model(meters, priors=study.priors, discrepancy=options.discrepancy, method=options.method)
    except InputError as error:
        stale = " If a prior has changed since `koh design`, write a new design." * bool(study.precomputed)
        solar = "".join(f" {each.text}" for each in study.findings if each.code == "bills.net_metered")
        raise InputError(
            f"The bills and the building do not go together. {_out_of_reach(study, runs) or error} Check the unit of "
            f"the bills, the building's size, `units`, and that the priors are wide enough.{stale}{solar}"
        ) from None
    add_measurements(model, study)
    add_detail(model, ordinary_bills(study, histories), runs)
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


def fit_study(study: Study, runs: Runs, sampling: Sampling, histories: Mapping[str, History] | None = None) -> Fitted:
    """Calibrate the study's parameters on its bills."""
    histories = histories or {name: find_history(study, runs, name) for name in study.meters}
    model = study_model(study, runs, histories)
    log.info(
        "Calibrating %d parameters on %d bills", len(study.priors), sum(len(m.days) for m in study.meters.values())
    )
    calibration = koh.fit(model, seed=sampling.seed, draws=sampling.draws, chains=sampling.chains)
    return Fitted(study, runs, calibration, sampling, histories)


def _meter(name: str, study: Study, runs: Runs, history: History) -> koh.Meter:
    """One meter with its error model. `discrepancy = "none"` leaves out the calendar and the drift as well."""
    meter, scale, priors = study.meters[name], history.scale, history.pilot.bills.priors
    x = weather_inputs(study.weather, meter.periods)
    x[SUN] += 1e-6 * np.arange(len(x))  # bills with the very same weather are still separate periods
    simulated = runs.theta.merge(x, how="cross").assign(**{OUTPUT: (runs.kwh[name] / meter.days).ravel()})
    covariances = shapes(history.times, scale)
    names = ("reads",) if study.options.discrepancy == "none" else TERMS
    terms = {term: koh.Term(covariances[term], priors[term]) for term in names}
    median, high = priors["noise"].quantile([0.5, special.ndtr(1)]) ** 2
    return koh.Meter(
        name,
        x.assign(**{OUTPUT: history.pilot.bills.use}).set_axis(meter.readings["start"].dt.strftime("%Y-%m-%d")),
        simulated,
        output=OUTPUT,
        noise_weights=scale.noise(meter.days),
        degrees_of_freedom=DEGREES_OF_FREEDOM,
        discrepancy_inputs=[TEMPERATURE] if np.ptp(x[TEMPERATURE]) else [],
        discrepancy_weights=scale.discrepancy,
        discrepancy_sum_weights=meter.days,
        basis=False,
        terms=terms | {"events": koh.Term(history.covariance)},
        priors={
            "rho": RHO,
            "lambda": Prior.lognormal(median, high / median),
            "delta_sd": priors["weather"],
            "delta_length": WEATHER_LENGTH,
        },
    )
