"""`koh calibrate`."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from calibration.cli.options import UNTRUSTED, Fitting
from simulators.errors import InputError


def calibrate(
    observations: Path,
    runs: Path,
    /,
    *,
    output: str | None = None,
    prior: Annotated[list[str] | None, Parameter(negative=())] = None,
    kernel: Literal["squared-exponential", "matern52", "matern32", "matern12"] = "squared-exponential",
    discrepancy: Literal["gp", "orthogonal", "none"] = "gp",
    discrepancy_input: Annotated[list[str] | None, Parameter(negative=())] = None,
    covariance: Path | None = None,
    degrees_of_freedom: float | None = None,
    basis: bool | None = None,
    method: Literal["auto", "joint", "two-stage"] = "auto",
    preset: Literal["chong2018"] | None = None,
    fitting: Fitting = Fitting(),  # noqa: B008
) -> int:
    """Calibrate any simulator, from a table of observations and a table of its runs.

    Columns in both tables are the output and the inputs x; columns only in RUNS are the parameters. If no names are
    shared, the layout is bc-stan's: output, inputs, parameters.

    Args:
        observations: A CSV file or workbook, one row an observation.
        runs: A CSV file or workbook, one row for each run and x.
        output: The output's column. By default the first of OBSERVATIONS.
        prior: NAME=FAMILY:NUMBERS, such as `wall_u=normal:0.8,0.2` (or uniform, triangular, lognormal); or
            NAME=NUMBER to fix a value, such as `rho=1`. May be repeated.
        kernel: The kernel of the emulator and the discrepancy.
        discrepancy: The form of the discrepancy.
        discrepancy_input: A column of OBSERVATIONS that the discrepancy sees and the simulator does not. May be
            repeated.
        covariance: The noise's known covariance, as a table with a header and a row an observation: either a column
            for each, or one column of variances.
        degrees_of_freedom: Gives the noise heavy tails (Student's t), so that a wild observation counts for little.
            4 is usual.
        basis: Emulate the principal components of each run's outputs. By default that is done for long or mixed
            outputs, and for a design that varies inputs too.
        method: By default joint, and two-stage above 150 runs or 100 periods.
        preset: The kernel, scaling and priors of Chong and Menberg (2018).
    """
    from calibration.checks.review import review
    from calibration.jobs.calibrate import calibrate_files

    model = {"output": output, "kernel": kernel, "discrepancy": discrepancy, "method": method, "preset": preset}
    errors = {"extra_inputs": discrepancy_input, "covariance": covariance, "degrees_of_freedom": degrees_of_freedom}
    sampling = {"seed": fitting.seed, "draws": fitting.draws, "chains": fitting.chains}
    priors = dict(map(_read_prior, prior or ()))
    result = calibrate_files(observations, runs, fitting.out, priors=priors, basis=basis, **model, **errors, **sampling)
    trusted, warnings, _ = review(result)
    if not trusted:
        print("This result cannot be trusted. The warnings below say why.")
    print(result, *warnings[len(result.warnings) :], sep="\n")
    print(f"Report: {fitting.out / 'report.html'}", file=sys.stderr)
    return 0 if trusted else UNTRUSTED


def _read_prior(text: str) -> tuple[str, Any]:
    from simulators.priors import Prior

    name, _, value = text.rpartition("=")
    family, _, figures = value.rpartition(":")
    makers: dict[str, Any] = {"": float} | {
        maker.__name__: maker for maker in (Prior.uniform, Prior.triangular, Prior.normal, Prior.lognormal)
    }
    try:
        return name.strip(), makers[family.strip().lower()](*map(float, figures.split(",")))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"--prior {text}: write NAME=uniform:LOW,HIGH, NAME=triangular:LOW,MODE,HIGH, NAME=normal:MEAN,SD, "
            "NAME=lognormal:MEDIAN,FACTOR or NAME=NUMBER."
        ) from None
