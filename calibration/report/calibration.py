"""The report of a calibration from two tables. It knows nothing of buildings."""

from collections.abc import Iterator, Sequence

from calibration.checks import Check
from calibration.checks.review import review
from calibration.koh import Calibration
from calibration.report.common import IDENTIFIABILITY, MODEL, check_blocks, named, parameter_table, provenance, trust
from calibration.report.document import Block, Document, Heading, Paragraph, Picture
from calibration.words import counted, listed, number

_METHODS = {
    "joint": "The emulator's hyperparameters were sampled with everything else.",
    "two-stage": "The emulator's hyperparameters were fitted to the runs first, and then held.",
}
_DISCREPANCIES = {
    "gp": "",
    "orthogonal": " δ was kept orthogonal to the simulator's gradient in θ.",
    "none": " No discrepancy was allowed for, so θ absorbs any error of the simulator.",
    "own": " δ has a kernel of the user's own.",
    "mixed": " The form of δ differs between the meters.",
}
_EMULATORS = {
    "kernel": "",
    "basis": " The emulator has a kernel for each principal component of the outputs, and takes the size of its error "
    "from how well the runs predict each other.",
    "own": " η has a kernel of the user's own.",
}


def document(result: Calibration) -> Document:
    """Everything that the report of a calibration says."""
    meters = result.meters.values()
    observations, runs = sum(len(data.z) for data in meters), max(len(data.theta) for data in meters)
    subtitle = f"{counted(len(result.priors), 'parameter')} from {counted(observations, 'observation')}"
    title = listed(list(dict.fromkeys(data.output for data in meters)))
    return Document(
        f"Calibration on {title}",
        "Simulator calibration",
        f"{subtitle} and {counted(runs, 'simulator run')}",
        _blocks(result),
    )


def _blocks(result: Calibration) -> Iterator[Block]:
    trusted, warnings, checks = review(result)
    yield from trust(trusted, warnings)
    yield from _parameters(result, named(checks, IDENTIFIABILITY))
    yield Heading("The model against the observations")
    for meter in result.meters:
        yield from _fit(result, meter)
    yield Heading("Checks on the fit")
    yield from check_blocks(check for check in checks if check.name != IDENTIFIABILITY)

    yield Heading("Appendix")
    yield Heading("Method", 2)
    yield from MODEL
    emulators = dict.fromkeys(_EMULATORS[data.emulator] for data in result.meters.values())
    freedoms = {f"{data.degrees_of_freedom:g}" for data in result.meters.values() if data.degrees_of_freedom}
    tails = f" The noise is Student's t, with {listed(sorted(freedoms))} degrees of freedom." * bool(freedoms)
    yield Paragraph(_METHODS[result.method] + "".join(emulators) + _DISCREPANCIES[result.problem.discrepancy] + tails)
    yield Heading("Scale, noise and kernels", 2)
    yield Paragraph(
        "rho is ρ, and lambda is the variance of e. Names that begin with delta belong to the kernel of δ, and those "
        "with eta to the emulator's. beta holds the coefficients of the emulator's mean."
    )
    yield parameter_table(result.summary(hyperparameters=True))
    yield from provenance(result.fit.seed, result.converged, result.divergences, result.hashes, result.versions)


def _parameters(result: Calibration, checks: Sequence[Check]) -> Iterator[Block]:
    yield Heading("Parameters")
    yield parameter_table(result.summary(), {name: prior.describe() for name, prior in result.priors.items()})
    yield Picture.of(
        result.plot_parameters(),
        "The density of each parameter's prior and of its posterior. The table above gives the figures.",
        "A posterior that looks like its prior means that the observations say little about that parameter.",
    )
    yield from check_blocks(checks)
    if len(result.priors) > 1:
        correlations = result.theta.corr()
        pairs = correlations.abs().stack()
        first, second = pairs[[a != b for a, b in pairs.index]].idxmax()
        strongest = number(correlations.loc[first, second], decimals=2)
        finding = f"The strongest correlation is {strongest}, between {first} and {second}."
        yield Picture.of(
            result.plot_pairs(),
            f"Posterior draws of pairs of parameters. {finding}",
            f"Along a slanting ridge, one parameter makes up for the other. {finding}",
        )


def _fit(result: Calibration, meter: str) -> Iterator[Block]:
    data, new = result.meters[meter], result.fitted(meter).summary("observation")
    if len(result.meters) > 1:
        yield Heading(meter, 2)
    inside = int(((new["q05"] <= data.z) & (data.z <= new["q95"])).sum())
    finding = f"The model's 90% range holds {inside} of the {counted(len(data.z), 'observation')}."
    yield Paragraph(f"{finding} The inputs x are {listed(data.inputs)}." if data.inputs[1:] else finding)
    yield Picture.of(result.plot_fit(meter), f"The observations of {data.output} against the model. {finding}")
    if result.problem.discrepancy != "none":
        yield Picture.of(
            result.plot_discrepancy(meter),
            "The discrepancy with its 90% band, and what the scaled simulator leaves unexplained.",
            "The discrepancy δ is what the simulator gets systematically wrong. Scatter about it is put down to noise.",
        )
