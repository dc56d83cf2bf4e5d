"""From what the user gives to validated meters, with a prior on every hyperparameter."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from calibration.koh.data import EMULATOR, OBSERVATIONS, MeterData
from calibration.koh.meter import Meter
from calibration.koh.model import hyperpriors
from calibration.koh.tables.design_coverage import check_observations
from calibration.koh.tables.layout import MAX_RUNS
from calibration.koh.tables.reading import read_meter
from calibration.priors import as_prior, is_tensor
from calibration.readers.columns import suggestion
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.priors import Prior

type Tables = pd.DataFrame | Mapping[str, pd.DataFrame]
_HYPERPARAMETERS = EMULATOR + OBSERVATIONS[:4]


@dataclass(frozen=True)
class Options:
    """The form of the model, as `build_model` takes it. `constant` is as for an `Observation`."""

    kernel: Any
    discrepancy: Any
    method: str
    preset: str | None = None
    constant: bool = False

    def __post_init__(self) -> None:
        for option, known in [("method", ("auto", "joint", "two-stage")), ("preset", (None, "chong2018"))]:
            if (value := getattr(self, option)) not in known:
                raise InputError(f"There is no {option} {value!r}. Choose from {', '.join(filter(None, known))}.")

    @property
    def form(self) -> str:
        """Of the discrepancy."""
        named = isinstance(self.discrepancy, str) and self.discrepancy in ("gp", "orthogonal", "none")
        return self.discrepancy if named else "own"


class Specified(NamedTuple):
    """One meter, the priors on its hyperparameters, and notes for the user."""

    data: MeterData
    hyperpriors: dict[str, Any]
    findings: list[Finding]

    @property
    def dimensions(self) -> dict[str, tuple[str, list[Any]]]:
        return hyperpriors.dimensions(self.data)


def prefix_of(name: str) -> str:
    return re.sub(r"\W+", "_", str(name)).strip("_") + "_"


def specify(
    meters: Sequence[Meter], prefixes: Mapping[str, str], priors: Mapping[str, Any], options: Options
) -> list[Specified]:
    """Validate everything but θ before anything is fitted."""
    read = [_read(meter, prefixes[meter.name], priors, options) for meter in meters]
    theta = [name for data, _ in read for name in data.parameters]
    _refuse_unknown(priors, [*theta, *(p + name for p in ("", *prefixes.values()) for name in _HYPERPARAMETERS)])
    shared, found = {name: prior for name, prior in priors.items() if name not in theta}, []
    for meter, (data, findings) in zip(meters, read, strict=True):
        _refuse_unknown(meter.priors, _HYPERPARAMETERS)
        chosen = hyperpriors.defaults(data, bool(meter.scaling)) | (
            hyperpriors.chong2018(data) if options.preset else {}
        )
        chosen |= {"term_sd": [meter.terms[name].sd for name in data.terms]}
        chosen |= {} if meter.covariance is None else {"lambda": 1.0}
        for prefix in ("", data.prefix):
            chosen |= {name: shared[prefix + name] for name in _HYPERPARAMETERS if prefix + name in shared}
        chosen = {name: _positive(name, prior) for name, prior in {**chosen, **meter.priors}.items()}
        if options.form in ("none", "own"):
            chosen |= {"delta_sd": 0.0, "delta_length": 1.0}
        findings += check_observations(data, _rho_range(chosen["rho"]))
        if data.prefix:
            findings = [replace(each, text=f"{data.name}: {each.text}", subject=data.name) for each in findings]
        found.append(Specified(data, chosen, findings))
    return found


def _read(meter: Meter, prefix: str, priors: Mapping[str, Any], options: Options) -> tuple[MeterData, list[Finding]]:
    own = not isinstance(options.kernel, str)
    on_kernel = any(p + name in {**priors, **meter.priors} for p in ("", prefix) for name in EMULATOR)
    if own or on_kernel or options.preset or meter.scaling or options.method == "joint":
        if meter.basis:
            raise InputError(
                "A basis fits its own kernels to the runs, so it goes with no preset, scaling, kernel of your own, "
                "prior on the emulator or method='joint'. Leave those out, or the basis."
            )
        meter = replace(meter, basis=False)
    data, findings = read_meter(meter, prefix, "squared-exponential" if own else options.kernel)
    if own and data.y.size > MAX_RUNS:
        raise InputError(f"With your own kernel for η, the limit is {MAX_RUNS:,} rows of runs, not {data.y.size:,}.")
    data = replace(data, tilt=0 * data.tilt, emulator="own") if own else data
    data = replace(data, tilt=0 * data.tilt, jitter=0.0) if options.preset else data
    return replace(data, own_discrepancy=options.form == "own"), findings


def as_meters(observations: Any, runs: Any, options: Mapping[str, Any]) -> list[Meter]:
    """Meters from two tables, from two dictionaries of tables, or from meters. `options` apply to each."""
    known = [each.name for each in fields(Meter) if each.kw_only]
    if unknown := [name for name in options if name not in known]:
        raise InputError(f"There is no option {unknown[0]!r}.{suggestion(unknown[0], known)}")
    options = {name: value for name, value in options.items() if value is not None}
    if runs is None:
        meters = list(observations) if isinstance(observations, list | tuple) else [observations]
        if not meters or not all(isinstance(meter, Meter) for meter in meters):
            raise InputError("Give the observations and the runs, or a list of Meter objects.")
        return [replace(meter, **options) for meter in meters]
    if not isinstance(observations, Mapping):
        return [Meter("z", observations, runs, **options)]
    if not observations or not isinstance(runs, Mapping) or set(runs) != set(observations):
        raise InputError(f"Give a table of runs for each meter, under the same names: {list(observations)}.")
    return [Meter(str(name), table, runs[name], **options) for name, table in observations.items()]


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
    if callable(prior) or (is_tensor(prior) and (prior.name or not prior.owner or prior.ndim)):
        return 1e-3, 1e3
    return tuple(as_prior(prior).quantile([0.01, 0.99]))
