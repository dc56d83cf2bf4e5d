"""Parts that every kind of report has."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import pandas as pd

from calibration.checks.base import Check
from calibration.report.document import Block, Bullets, Callout, Heading, Paragraph, Picture, Table
from calibration.words import counted, number, rounded

IDENTIFIABILITY, MEASUREMENT, VERIFICATION, READINGS = "identifiability", "next_measurement", "verification", "readings"
"""The checks that have a place of their own in a report."""

MODEL = (
    Paragraph("The simulator is calibrated with the model of Kennedy and O'Hagan (2001):"),
    Paragraph("z = ρ · η(x, θ) + δ(x) + e", "formula"),
    Paragraph(
        "An observation z at inputs x is the simulator η at the unknown parameters θ, times a scale ρ, plus a "
        "discrepancy δ and noise e. A Gaussian process stands in for η between its runs, and another describes δ. "
        "All are estimated together, so the doubt about each is carried into the others."
    ),
)


def trust(trusted: bool, warnings: Sequence[str]) -> Iterator[Block]:
    """The opening of a report whose fit cannot be trusted or carries warnings; otherwise nothing."""
    if not trusted:
        yield Callout(
            "fail",
            "These results cannot be trusted",
            "Take no decision on the figures in this report until the following is put right and the fit is run again.",
        )
        yield Bullets(warnings)
    elif warnings:
        yield Callout("warn", "Before you rely on these results", "\n".join(warnings))


def parameter_table(summary: pd.DataFrame, priors: Mapping[str, str] | None = None) -> Table:
    """Estimates with their sampling diagnostics.

    Args:
        summary: A row a parameter, indexed by its name: `q05`, `q50`, `q95`, `ess`, `r_hat`, and optionally `label`
            and `unit`.
        priors: Each parameter's prior in words, for a column of its own.
    """
    rows = []
    for name, row in summary.iterrows():
        low, median, high = rounded([row["q05"], row["q50"], row["q95"]])
        prior = [priors.get(str(name), "")] if priors else []
        diagnostics = [number(row["ess"], decimals=-1 if row["ess"] > 100 else 0), number(row["r_hat"], decimals=2)]
        title = f"{row.get('label') or name}\n{row.get('unit') or ''}".strip()
        rows.append([title, *prior, median, f"{low} to {high}", *diagnostics])
    return Table(
        ["Parameter", *(["Prior"] if priors else []), "Median", "90% range", "Effective draws", "R-hat"],
        rows,
        align="ll"[: 2 if priors else 1] + "rrrr",
        caption="Effective draws should be in the hundreds at least. R-hat is near 1.00 when the chains agree.",
    )


def named(checks: Iterable[Check], *names: str) -> list[Check]:
    """The checks of these kinds, whichever meter they are for."""
    return [check for check in checks if check.name.partition(":")[0] in names]


def check_blocks(checks: Iterable[Check], *, plot_all: bool = True) -> Iterator[Block]:
    """Each check as its verdict, its sentence and its figure, the gravest first. Figures are slow to draw, so without
    `plot_all` only the alarming checks have theirs."""
    for check in sorted(checks, key=lambda check: {"fail": 0, "warn": 1}.get(check.verdict, 2)):
        yield Callout(check.verdict, check.title, check.sentence)
        if (plot_all or check.alarming) and (figure := check.plot()) is not None:
            yield Picture.of(figure, f"{check.title}. {check.sentence}", check.caption)


def provenance(
    seed: int,
    converged: bool,
    divergences: int,
    hashes: Mapping[str, str] | None = None,
    versions: Mapping[str, str] | None = None,
) -> Iterator[Block]:
    """What it takes to get the same numbers again.

    Args:
        seed: Of the run.
        converged: Whether the chains did.
        divergences: Of the sampler, after warm-up.
        hashes: SHA-256 of each input, by role.
        versions: Of the software that made the result, by package.
    """
    yield Heading("Reproducing these results", 2)
    software = ", ".join(f"{package} {version}" for package, version in (versions or {}).items())
    yield Paragraph(
        f"The seed was {seed}. The chains {'converged' if converged else 'did not converge'}, with "
        f"{counted(divergences, 'divergence')}. The same inputs, seed and software give the same numbers."
        + (f" Software: {software}." if software else "")
    )
    yield Table(["Input", "SHA-256"], list((hashes or {}).items()), align="lc")
