"""Draws, and whether they can be trusted."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import psutil
import xarray as xr

from calibration.sampling.diagnostics import mixing
from calibration.storage import stats, write_netcdf
from simulators.errors import InputError
from simulators.findings import Finding, texts

MAX_R_HAT, MIN_ESS = 1.01, 400  # as Vehtari et al. (2021) advise, doi:10.1214/20-BA1221
MAX_DIVERGENT_SHARE = 0.001
APART = 1.2  # an R-hat that more draws are unlikely to mend
MAX_DRAWS, MAX_CHAINS = 100_000, 64


def check_request(seed: int, draws: int, chains: int, variables: int = 1) -> None:
    """Refuse sampling options that are out of range, or whose draws of so many variables would not fit in memory."""
    if not (1 <= draws <= MAX_DRAWS and 1 <= chains <= MAX_CHAINS and 0 <= seed < 2**63):
        raise InputError(f"Ask for 1 to {MAX_DRAWS:,} draws, 1 to {MAX_CHAINS} chains and a seed from 0 to 2⁶³ − 1.")
    # Besides the draws: nutpie's statistics and buffers, deterministic variables, and copies made in diagnosing.
    each, free = 8 * (60 + 10 * variables), _free_memory()
    if chains * draws * each > free:
        raise InputError(
            f"{chains} chains of {draws:,} draws need about {chains * draws * each / 1e9:.1f} GB of memory, and "
            f"{free / 1e9:.1f} GB is free. Ask for fewer: 4 chains of 2,000 draws are enough for most purposes."
        )


def _free_memory() -> int:
    """Bytes that this process can still take, within the machine's memory and its own or its container's limit."""
    process, free = psutil.Process(), [psutil.virtual_memory().available]
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free.append(cap - process.memory_info().vms)
    with suppress(OSError, ValueError):
        free.append(int(Path("/sys/fs/cgroup/memory.max").read_text()) - process.memory_info().rss)
    return max(min(free), 0)


@dataclass(frozen=True)
class Diagnosis:
    """The worst R-hat and effective sample size (bulk or tail) over all variables, and the divergences.

    `modes_missing` says that the search found more separate modes than can be weighed, or was still finding new ones.
    """

    r_hat: float
    ess: float
    divergences: int
    total: int
    modes_missing: bool = False

    @classmethod
    def of(cls, draws: np.ndarray, diverging: np.ndarray) -> Self:
        """Diagnose `draws` of shape (chain, draw, variable)."""
        bulk, tail, r_hat = mixing(draws)
        worst_ess = np.nan_to_num(np.minimum(bulk, tail)).min()
        return cls(float(np.nan_to_num(r_hat, nan=99).max()), float(worst_ess), int(diverging.sum()), diverging.size)

    @property
    def mixed(self) -> bool:
        return self.r_hat <= MAX_R_HAT and self.ess >= MIN_ESS

    @property
    def converged(self) -> bool:
        return self.mixed and self.divergences <= MAX_DIVERGENT_SHARE * self.total and not self.modes_missing

    @property
    def remedy(self) -> str:
        """What fell short, and what to do about it."""
        if self.modes_missing or self.r_hat > APART:
            return "The data fit separate sets of values that could not all be weighed. Narrow the priors."
        if not self.mixed:
            return (
                f"R-hat must be at most {MAX_R_HAT}, with at least {MIN_ESS} effective draws. Ask for more draws, or "
                "narrow the priors."
            )
        return (
            f"At most one draw in {1 / MAX_DIVERGENT_SHARE:,.0f} may diverge. Narrow the priors or, in a model of "
            "your own, write any hierarchy in non-centred form."
        )

    def __str__(self) -> str:
        return f"R-hat {self.r_hat:.3f}, {self.ess:.0f} effective draws, {self.divergences} divergences"


def summarise(variables: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """One row of mean, sd, percentiles, bulk `ess` and `r_hat` for each array of shape (chain, draw)."""
    table = pd.DataFrame([stats(draws) for draws in variables.values()], index=list(variables))
    table["ess"], _, table["r_hat"] = mixing(np.stack(list(variables.values()), axis=-1))
    return table


@dataclass(frozen=True, eq=False)
class Fit:
    """The outcome of sampling. All that it knows is in `tree`, so a stored tree makes it again."""

    tree: xr.DataTree

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read `posterior.nc` into memory."""
        with xr.open_datatree(folder / "posterior.nc", engine="h5netcdf") as tree:
            return cls(tree.load())

    def write(self, folder: Path) -> None:
        """Write `posterior.nc`."""
        write_netcdf(self.tree, folder / "posterior.nc")

    @property
    def diagnosis(self) -> Diagnosis:
        record = self.tree["sample_stats"]
        diverging = record["diverging"].to_numpy()
        r_hat, ess, missing = record.attrs["r_hat"], record.attrs["ess"], record.attrs.get("modes_missing")
        return Diagnosis(float(r_hat), float(ess), int(diverging.sum()), diverging.size, bool(missing))

    @property
    def seed(self) -> int:
        return int(self.tree["sample_stats"].attrs["seed"])

    @property
    def converged(self) -> bool:
        return self.diagnosis.converged

    @property
    def divergences(self) -> int:
        return self.diagnosis.divergences

    @property
    def findings(self) -> tuple[Finding, ...]:
        """A failure if sampling did not converge; otherwise whatever else a reader should know of it."""
        diagnosis, modes = self.diagnosis, self.tree["sample_stats"].attrs.get("modes", 1)
        if not diagnosis.converged:
            text = f"The fit cannot be trusted: sampling did not converge ({diagnosis}). {diagnosis.remedy}"
            return (Finding("sampling.not_converged", text, "failure"),)
        found = []
        if diagnosis.divergences:
            text = (
                f"{diagnosis.divergences} of {diagnosis.total:,} draws diverged. The sampler may have missed part of "
                "the posterior, so the intervals may be too narrow."
            )
            found.append(Finding("sampling.divergences", text, "warning"))
        if not modes:
            text = (
                "No peak of the posterior was found, so separate modes were not looked for. If it narrows like a "
                "funnel, the intervals may leave out its neck."
            )
            found.append(Finding("sampling.no_mode", text, "warning"))
        if modes > 1:
            text = f"The data fit {modes} separate sets of values. The draws cover each in its right proportion."
            found.append(Finding("sampling.modes", text))
        return tuple(found)

    @property
    def warnings(self) -> tuple[str, ...]:
        return texts(self.findings, "warning", "failure")

    def summary(self, names: Iterable[str] | None = None) -> pd.DataFrame:
        """Mean, sd, percentiles, bulk `ess` and `r_hat`, with a row `name[label]` for each element of an array."""
        posterior = self.tree.children["posterior"].dataset
        rows = {}
        for name in posterior.data_vars if names is None else names:
            variable = posterior[name]
            for index in np.ndindex(variable.shape[2:]):
                labels = [str(variable[dim].values[i]) for dim, i in zip(variable.dims[2:], index, strict=True)]
                rows[f"{name}[{', '.join(labels)}]" if labels else str(name)] = variable.values[:, :, *index]
        return summarise(rows)
