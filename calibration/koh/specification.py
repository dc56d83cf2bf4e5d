"""From what the user gives to validated meters, with a prior on everything."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from calibration.koh import hyperpriors
from calibration.koh.data import EMULATOR, OBSERVATIONS, MeterData, read_meter
from calibration.koh.meter import Meter
from calibration.koh.tables.design_coverage import check_observations, parameter_priors
from calibration.priors import Prior, as_prior
from calibration.readers.columns import suggestion
from simulators.errors import InputError

type Tables = pd.DataFrame | Mapping[str, pd.DataFrame]
_HYPERPARAMETERS = EMULATOR + OBSERVATIONS


class Specification(NamedTuple):
    """Each meter and its hyperpriors by the meter's name, the priors on θ, and notes for the user."""

    meters: dict[str, MeterData]
    priors: dict[str, Prior]
    hyperpriors: dict[str, dict[str, Any]]
    notes: list[str]


def specify(given: Sequence[Meter], priors: Mapping[str, Any], kernel: str, preset: str | None) -> Specification:
    """Validate everything before anything is fitted. The arguments are as for `build_model`."""
    prefixes = [re.sub(r"\W+", "_", meter.name).strip("_") + "_" for meter in given] if len(given) > 1 else [""]
    if len(set(prefixes)) < len(given):
        raise InputError(f"The meters need names that differ: {', '.join(meter.name for meter in given)}.")
    read = [read_meter(meter, prefix, kernel) for meter, prefix in zip(given, prefixes, strict=True)]
    theta, notes = parameter_priors([data for data, _ in read], priors)
    _refuse_unknown(priors, [*theta, *(prefix + name for prefix in ("", *prefixes) for name in _HYPERPARAMETERS)])
    shared = {name: prior for name, prior in priors.items() if name not in theta}

    meters, hyper = {}, {}
    for meter, (data, remarks) in zip(given, read, strict=True):
        _refuse_unknown(meter.priors, _HYPERPARAMETERS)
        chosen = hyperpriors.chong2018(data) if preset else hyperpriors.defaults(data, bool(meter.scaling))
        for prefix in ("", data.prefix):
            chosen |= {name: shared[prefix + name] for name in _HYPERPARAMETERS if prefix + name in shared}
        hyper[data.name] = {name: _positive(name, prior) for name, prior in {**chosen, **meter.priors}.items()}
        meters[data.name] = replace(data, tilt=0 * data.tilt, jitter=0.0) if preset else data
        remarks += check_observations(data, _rho_range(hyper[data.name]["rho"]))
        notes += [f"{data.name}: {remark}" if data.prefix else remark for remark in remarks]
    return Specification(meters, theta, hyper, notes)


def as_meters(observations: Any, runs: Any, output: str | None) -> list[Meter]:
    """Meters from two tables, from two dictionaries of tables, or from meters."""
    if runs is None:
        meters = list(observations) if isinstance(observations, list | tuple) else [observations]
        if not meters or not all(isinstance(meter, Meter) for meter in meters):
            raise InputError("Give the observations and the runs, or a list of Meter objects.")
        return meters
    if not isinstance(observations, Mapping):
        return [Meter("z", observations, runs, output=output)]
    if not observations or not isinstance(runs, Mapping) or set(runs) != set(observations):
        raise InputError(f"Give a table of runs for each meter, under the same names: {list(observations)}.")
    return [Meter(str(name), table, runs[name], output=output) for name, table in observations.items()]


def _refuse_unknown(given: Mapping[str, Any], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            raise InputError(
                f"There is a prior on {name!r}, which is no hyperparameter and no parameter that varies in the runs."
                + suggestion(name, known)
            )


def _positive(name: str, prior: Any) -> Any:
    """Keep a scale or a length off the negative numbers."""
    if isinstance(prior, list):
        return [_positive(name, one) for one in prior]
    if isinstance(prior, Real) and not (0 < float(prior) < np.inf or (prior == 0 and "length" not in name)):
        raise InputError(f"{name} cannot be fixed at {prior}. Give a positive number.")
    return prior.cut(0) if isinstance(prior, Prior) and name != "rho" else prior


def _rho_range(prior: Any) -> tuple[float, float]:
    if isinstance(prior, Real):
        return float(prior), float(prior)
    return (1e-3, 1e3) if callable(prior) else tuple(as_prior(prior).quantile([0.01, 0.99]))
