"""R-hat and effective sample sizes (Vehtari et al. 2021, doi:10.1214/20-BA1221), for all variables at once.

ArviZ gives the same numbers, but works through the variables one by one, which takes as long as sampling them.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft, special


class Mixing(NamedTuple):
    """For each variable: the effective sample size of its bulk, that of its worse 5% tail, and the rank R-hat."""

    bulk: np.ndarray
    tail: np.ndarray
    r_hat: np.ndarray


def mixing(draws: np.ndarray) -> Mixing:
    """Diagnose `draws` of shape (chain, draw, variable). Each chain is judged by halves."""
    half, size = draws.shape[1] // 2, draws.shape[2]
    if half < 2:
        return Mixing(*np.full((3, size), np.nan))
    halves = np.ascontiguousarray(np.concatenate([draws[:, :half], draws[:, -half:]]).transpose(2, 0, 1), float)
    with np.errstate(all="ignore"):
        tails = [_ess(halves <= edge[:, None, None]) for edge in np.quantile(draws, [0.05, 0.95], axis=(0, 1))]
        scores = _normal_scores(halves)
        folded = _normal_scores(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
        found = _ess(scores), np.minimum(*tails), np.fmax(_r_hat(scores), _r_hat(folded))
    return Mixing(*np.where(np.isnan(halves).any(axis=(1, 2)), np.nan, found))


def _normal_scores(chains: np.ndarray) -> np.ndarray:
    """Each variable's draws replaced by the normal quantiles of their ranks. Ties share their mean rank."""
    rows, count = chains.reshape(len(chains), -1), chains[0].size
    table, scores = special.ndtri((np.arange(2 * count) / 2 + 5 / 8) / (count + 1 / 4)), np.empty_like(rows)
    for row, order, out in zip(rows, rows.argsort(), scores, strict=True):
        edges = np.flatnonzero(np.diff(row[order], prepend=np.nan, append=np.nan))
        out[order] = table[edges[:-1] + edges[1:] - 1].repeat(np.diff(edges))
    return scores.reshape(chains.shape)


def _r_hat(chains: np.ndarray) -> np.ndarray:
    within, between = chains.var(axis=2, ddof=1).mean(axis=1), chains.mean(axis=2).var(axis=1, ddof=1)
    return np.sqrt(1 - 1 / chains.shape[2] + between / within)


def _ess(chains: np.ndarray) -> np.ndarray:
    """From the autocorrelations, summed in pairs for as long as these stay positive, and made to fall (Geyer 1992)."""
    total, length, means = chains[0].size, chains.shape[2], chains.mean(axis=2, keepdims=True)
    padded = fft.next_fast_len(2 * length, real=True)
    spectrum = fft.rfft(chains - means, padded)
    covariances = fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=1), padded)[:, :length] / length
    variance = covariances[:, :1] + means.var(axis=1, ddof=1)
    correlations = 1 - (covariances[:, :1] * length / (length - 1) - covariances) / variance
    correlations[:, 0], count = 1, max((length - 1) // 2, 1)
    even, odd = correlations[:, : 2 * count : 2], correlations[:, 1 : 2 * count : 2]
    kept = np.logical_and.accumulate((even + odd > 0) & (np.arange(count) < count - 1), axis=1)
    last = np.arange(len(chains)), kept.sum(axis=1)
    time = 2 * (np.minimum.accumulate(even + odd, axis=1) * kept).sum(axis=1) - 1
    time += np.where(even[last] + odd[last] < 0, even[last].clip(0), even[last])
    return np.where(np.ptp(chains.astype(float), axis=(1, 2)) > 0, total / time.clip(1 / np.log10(total)), total)
