"""Exact discretisation of dx = F x dt + dw, Cov(dw) = Qc dt, and its adjoint.

Over a step h the state moves by A = exp(F h) and gains the covariance Q = ∫ exp(F s) Qc exp(F s)ᵀ ds. Both are
summed as Taylor series over a step short enough for them to converge, which is then doubled. Van Loan's block
exponential is avoided because it holds exp(−F h), which overflows for a stiff system or a long gap. E = A − I is
carried in place of A, so that slow modes keep their digits beside fast ones. The series' terms are made once, for
the longest step that needs no doubling, so that each of many uneven steps costs only a polynomial.

F is (N, N) and Qc is (n, n), n ≤ N. States past n carry the inputs: they drive the first n, and have no noise.
"""

import math

import numpy as np

from simulators.jit import jit

_REACH = 0.25  # of ‖F‖·h, at which the first neglected term is below 1e-16
_TERMS = 14


@jit
def _add_product(out: np.ndarray, scale: float, left: np.ndarray, right: np.ndarray) -> None:
    """Add scale · left @ right to out, over the leading rows and columns that they share."""
    for i in range(len(out)):
        for k in range(min(left.shape[1], len(right))):
            factor = scale * left[i, k]
            if factor != 0.0:
                for j in range(min(out.shape[1], right.shape[1])):
                    out[i, j] += factor * right[k, j]


@jit
def _combine(out: np.ndarray, keep: float, scale: float, other: np.ndarray) -> None:
    """Set out to keep · out + scale · other, where keep is 0 or 1."""
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = scale * other[i, j] + (out[i, j] if keep else 0.0)


@jit
def _add_both_ways(out: np.ndarray, scale: float, other: np.ndarray) -> None:
    """Add scale · (other + otherᵀ) to out."""
    for i in range(len(out)):
        for j in range(len(out)):
            out[i, j] += scale * (other[i, j] + other[j, i])


@jit
def _series(drift: np.ndarray, diffusion: np.ndarray, longest: float) -> tuple[float, np.ndarray, np.ndarray]:
    """A unit of time within the series' reach, and the terms of E and of Q over it, from the first order on."""
    size, n, norm = len(drift), len(diffusion), 0.0
    for i in range(n):
        row = 0.0
        for j in range(n):
            row += abs(drift[i, j])
        norm = max(norm, row)
    unit = _REACH / min(norm, 1e300) if norm * longest > _REACH else longest if longest > 0 else 1.0
    e, q, work = np.zeros((_TERMS, size, size)), np.zeros((_TERMS, n, n)), np.zeros((n, n))
    _combine(e[0], 0.0, unit, drift)
    _add_both_ways(q[0], 0.5 * unit, diffusion)
    for j in range(1, _TERMS):  # E ← c F E, Q ← c (F Q + Q Fᵀ)
        _add_product(e[j], unit / (j + 1), drift, e[j - 1])
        work.fill(0.0)
        _add_product(work, 1.0, drift, q[j - 1])
        _add_both_ways(q[j], unit / (j + 1), work)
    return unit, e, q


@jit
def _halved(length: float) -> tuple[float, int]:
    """A step of so many units, halved until it is at most one, and how many halvings that took."""
    if not length > 1.0:
        return length, 0
    halvings = math.ceil(math.log2(min(length, 1e300)))
    return length * 0.5**halvings, halvings


@jit
def _sum(tape: np.ndarray, terms: np.ndarray, length: float) -> None:
    """Start a tape with the sum of a series over a step of at most one unit."""
    for a in range(terms.shape[1]):
        for b in range(terms.shape[2]):
            total = 0.0
            for j in range(_TERMS - 1, -1, -1):
                total = (total + terms[j, a, b]) * length
            tape[0, a, b] = total


@jit
def _pull_sum(d_terms: np.ndarray, d_sum: np.ndarray, length: float) -> None:
    for a in range(d_terms.shape[1]):
        for b in range(d_terms.shape[2]):
            pull = d_sum[a, b]
            for j in range(_TERMS):
                pull *= length
                d_terms[j, a, b] += pull


@jit
def _tapes(size: int, n: int, longest: float) -> tuple[np.ndarray, np.ndarray]:
    """Room for E and Q before and after each doubling."""
    length = _halved(longest)[1] + 1
    return np.zeros((length, size, size)), np.zeros((length, n, n))


@jit
def _double(e: np.ndarray, q: np.ndarray, doublings: int, work: np.ndarray) -> None:
    """Continue the tapes by E ← 2E + E² and Q ← Q + A Q Aᵀ."""
    for j in range(doublings):
        _combine(e[j + 1], 0.0, 2.0, e[j])
        _add_product(e[j + 1], 1.0, e[j], e[j])
        _combine(work, 0.0, 1.0, q[j])
        _add_product(work, 1.0, e[j], q[j])
        _combine(q[j + 1], 0.0, 1.0, q[j])
        _combine(q[j + 1], 1.0, 1.0, work)
        _add_product(q[j + 1], 1.0, work, e[j].T)


@jit
def discretise(drift: np.ndarray, diffusion: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first n rows of A, (k, n, N), and Q, (k, n, n), for each of k steps in rising order."""
    size, n = len(drift), len(diffusion)
    transition, gained, work = np.zeros((len(steps), n, size)), np.zeros((len(steps), n, n)), np.zeros((n, n))
    unit, e_terms, q_terms = _series(drift, diffusion, steps[-1])
    e, q = _tapes(size, n, steps[-1] / unit)
    for k in range(len(steps)):
        length, doublings = _halved(steps[k] / unit)
        _sum(e, e_terms, length)
        _sum(q, q_terms, length)
        _double(e, q, doublings, work)
        for i in range(n):
            for j in range(size):
                transition[k, i, j] = e[doublings, i, j] + (i == j)
            for j in range(n):
                gained[k, i, j] = q[doublings, i, j]
    return transition, gained


@jit
def discretise_adjoint(
    drift: np.ndarray, diffusion: np.ndarray, steps: np.ndarray, d_transition: np.ndarray, d_gained: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Gradients for the first n rows of F and for Qc, from those for the results of `discretise`."""
    size, n = len(drift), len(diffusion)
    d_drift, de, de_next = np.zeros((n, size)), np.zeros((n, size)), np.zeros((n, size))
    d_diffusion, dq, work = np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n))
    unit, e_terms, q_terms = _series(drift, diffusion, steps[-1])
    de_terms, dq_terms = np.zeros((_TERMS, n, size)), np.zeros(q_terms.shape)
    e, q = _tapes(size, n, steps[-1] / unit)
    for k in range(len(steps)):
        length, doublings = _halved(steps[k] / unit)
        if doublings:
            _sum(e, e_terms, length)
            _sum(q, q_terms, length)
            _double(e, q, doublings - 1, work)
        _combine(de, 0.0, 1.0, d_transition[k])
        _combine(dq, 0.0, 1.0, d_gained[k])
        for j in range(doublings - 1, -1, -1):
            _combine(de_next, 0.0, 2.0, de)
            _add_product(de_next, 1.0, de, e[j].T)
            _add_product(de_next, 1.0, e[j].T, de)
            _combine(work, 0.0, 1.0, dq)
            _add_product(work, 1.0, dq, e[j])
            _add_product(de_next, 2.0, work, q[j])
            _combine(dq, 1.0, 1.0, work)
            _add_product(dq, 1.0, e[j].T, work)
            de, de_next = de_next, de
        _pull_sum(de_terms, de, length)
        _pull_sum(dq_terms, dq, length)
    for j in range(_TERMS - 1, 0, -1):
        c = unit / (j + 1)
        _add_product(d_drift, c, de_terms[j], e_terms[j - 1].T)
        _add_product(d_drift, 2.0 * c, dq_terms[j], q_terms[j - 1])
        _add_product(de_terms[j - 1], c, drift.T, de_terms[j])
        work.fill(0.0)
        _add_product(work, 1.0, drift.T, dq_terms[j])
        _add_both_ways(dq_terms[j - 1], c, work)
    _combine(d_drift, 1.0, unit, de_terms[0])
    _combine(d_diffusion, 0.0, unit, dq_terms[0])
    return d_drift, d_diffusion
