"""Whether the emulator is good enough, and where more runs would improve it most."""

import numpy as np
import pandas as pd

from calibration.checks.base import Check, Verdict
from calibration.checks.moments import Scales, by_meter, moments, of_meter
from calibration.checks.wording import PLAIN, Wording
from calibration.koh.prediction import spread_over
from calibration.koh.result import Calibration
from calibration.koh.sites import locate

SMALL, LARGE = 0.5, 1.0
"""The emulator's error beside the noise and δ. At the first it widens them by 12% at most."""
MAX_RATIO = 2.0
"""The least ratio that fails. The ratio sums over the o observations, so it must also pass √(o/2)."""
MAX_MISS = 0.7
"""An emulator that misses by this share of the runs' spread explains only half of their variance."""
MAX_OVERCONFIDENCE = 2.0
"""The root mean square of standardised leave-one-run-out errors past which the emulator's own sd is not believed."""
_CANDIDATES = 300


def check_emulator(calibration: Calibration, words: Wording = PLAIN, scales: Scales = None) -> Check:
    """Predict each run from the others, in closed form, and set the emulator's error beside the noise.

    With `scales`, as for `check_prediction`, an error that dominates fails. Without them it fails only if the emulator
    also understates it or cannot follow the runs: with precise data, a costly simulator's emulator often dominates.

    The table has a row for each run: its mean `output`, the `error` with which the others predict that, their `sd`,
    the run's root-mean-square standardised error `z`, and its meter's `ratio` (see `error_ratio`).
    """
    table = by_meter(calibration, lambda meter: _held_out(calibration, meter))
    ratios = table.groupby("meter", sort=False)["ratio"].first()
    limits = pd.Series({name: max(MAX_RATIO, np.sqrt(len(data.z) / 2)) for name, data in calibration.meters.items()})
    meter = (ratios / limits).idxmax() if (ratios > limits).any() else ratios.idxmax()
    own, which = table[table["meter"] == meter], f"{of_meter(calibration, meter)}{words.observation}s"
    ratio, z = ratios[meter], _rms(own["z"])
    verdict: Verdict = "pass"
    sentence = (
        f"A quick stand-in for the simulator (the emulator) was fitted to {len(own)} runs. It typically misses a run "
        f"by {_rms(own['miss']):.1%} of their spread. Its error is {ratio:.0%} of the scatter of the {which}"
    )
    if ratio > limits[meter] and (scales or z > MAX_OVERCONFIDENCE or _rms(own["miss"]) > MAX_MISS):
        verdict, sentence = "fail", f"{sentence}. That hides what they could tell. Add runs, or narrow the priors."
    elif ratio <= SMALL:
        sentence += ", which is too small to matter."
    elif z > MAX_OVERCONFIDENCE:
        verdict = "warn"
        sentence += f", and {z:.1f} times what it allows for, so the ranges may be too narrow. Add runs."
    else:
        verdict = "warn" if ratio > LARGE else "note"
        sentence += ". The ranges allow for that, and more runs would narrow them."
    return Check(
        "emulator",
        "The emulator against the simulator",
        verdict,
        sentence,
        table,
        "Each run as predicted from all the others, with the emulator's own 90% range. Most ranges should reach zero.",
    )


def error_ratio(calibration: Calibration) -> float:
    """The emulator's error over that of noise and δ, at the posterior and for the worst meter.

    The emulator errs in all observations at once, so errors are summed over them: the ratio is √tr(R⁻¹E), with E the
    emulator's covariance and R the rest. E is raised wherever the runs show the emulator to be overconfident.
    """
    return max(_held_out(calibration, meter)["ratio"].iloc[0] for meter in calibration.meters)


def next_runs(calibration: Calibration, count: int) -> pd.DataFrame:
    """Where to run the simulator next: posterior draws, each chosen to lower most the emulator's variance at the rest.

    Returns:
        Up to `count` rows, with a column for each parameter.
    """
    theta = calibration.theta.drop_duplicates()
    candidates = theta.iloc[spread_over(len(theta), max(_CANDIDATES, 3 * count))]
    covariances = np.array([_remaining_covariance(calibration, meter, candidates) for meter in calibration.meters])
    weights = np.array([_held_out(calibration, meter)["ratio"].iloc[0] ** 2 for meter in calibration.meters])
    weights /= np.einsum("mii->m", covariances)
    chosen: list[int] = []
    for _ in range(min(count, len(candidates))):
        variances = np.einsum("mii->mi", covariances).clip(1e-300)
        gain = weights @ ((covariances**2).sum(axis=1) / variances)
        gain[chosen] = -1
        chosen.append(best := int(gain.argmax()))
        column = covariances[:, best] / np.sqrt(variances[:, best, None])
        covariances -= column[:, :, None] * column[:, None, :]
    return candidates.iloc[chosen].reset_index(drop=True)


def _remaining_covariance(calibration: Calibration, meter: str, candidates: pd.DataFrame) -> np.ndarray:
    """The emulator's covariance between the candidates, given the runs, at any one x."""
    data = calibration.meters[meter]
    runs, theta = np.unique(data.theta, axis=0), calibration.problem.meter_theta(data, candidates.to_numpy())
    joint = calibration.emulator(meter).covariance_over(np.vstack([runs, theta]))
    root = np.linalg.cholesky(joint)[len(runs) :, len(runs) :]
    return root @ root.T


def _held_out(calibration: Calibration, meter: str) -> pd.DataFrame:
    data, found = calibration.meters[meter], moments(calibration, meter)
    mean, sd = calibration.emulator(meter).leave_one_out()
    error, spread = mean - data.y, data.y.std(axis=0) if data.sizes.size else data.spread
    squares = (error / np.maximum(sd, 1e-12 * spread)) ** 2
    rows = pd.DataFrame({"output": data.y.mean(axis=1), "error": error.mean(axis=1), "sd": sd.mean(axis=1)})
    rows = rows.assign(miss=((error / spread) ** 2).mean(axis=1), z=squares.mean(axis=1))
    design = np.hstack([data.theta, data.run_x]) if data.run_x.size else data.theta
    runs = rows.groupby(np.unique(design, axis=0, return_inverse=True)[1].ravel()).mean()
    runs[["miss", "z"]] **= 0.5

    # Each observation takes the overconfidence at its own site, or that over all sites if it has none.
    by_site = np.append(squares.mean(axis=0), squares.mean())
    site = locate(data.on_sites(data.x), data.sites)[1] if data.is_grid else np.ones(len(data.z), int)
    excess, some = np.sqrt(by_site[site.clip(max=len(by_site) - 1)].clip(1)), spread_over(len(found.mean), 100)
    of_emulator = found.emulator[some]
    # An error in the overall level does no harm as far as ρ is free to take it up.
    rho, means = found.draws.own["rho"], found.mean[some]
    level = (rho.std() / rho.mean()) ** 2 * means[:, :, None] * means[:, None, :]
    shares = np.linalg.solve(found.covariance[some] - of_emulator + level, of_emulator * np.outer(excess, excess))
    return runs.assign(ratio=np.sqrt(max(np.einsum("dii->d", shares).mean(), 0)))


def _rms(values: pd.Series) -> float:
    return float(np.sqrt(np.mean(values**2)))
