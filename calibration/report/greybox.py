"""The report of a thermal network fitted to a logger file."""

from collections.abc import Iterator

from calibration.dynamic.greybox.problem import HOLDS, Problem
from calibration.dynamic.greybox.result import GreyBox
from calibration.dynamic.log import DAY, HOUR
from calibration.report.common import parameter_table, provenance, trust
from calibration.report.document import (
    Block,
    Bullets,
    Document,
    Heading,
    Key,
    KeyFigures,
    Paragraph,
    Picture,
    Table,
)
from calibration.report.numbers import estimate
from calibration.words import counted, number
from simulators.priors import Prior

_SHOWN_AS = {"K/W": ("K/kW", 1e3), "J/K": ("MJ/K", 1e-6), "s": ("h", 1 / HOUR)}
_MEANINGS = {
    "heat_loss_coefficient": "Heat-loss coefficient",
    "sensor_sd": "Noise of the sensor",
    "radiator_share": "Heat delayed by half an hour, as by radiators",
    "gain_mean": "Unmeasured heat: mean",
    "swing_sd": "Unmeasured heat: size of swings",
    "swing_hours": "Unmeasured heat: length of swings",
    "drift_sd": "Unmeasured heat: size of drift",
    "drift_hours": "Unmeasured heat: length of drift",
}


def document(result: GreyBox) -> Document:
    """The whole report."""
    log = result.problem.log
    days = (log.seconds[-1] - log.seconds[0]) / DAY
    span = f"{counted(len(log), 'row')} over {number(days, 2)} days"
    if log.origin is not None:
        span += f", from {log.when(0)}"
    blocks = [*_findings(result), *_errors(result), *_method(result)]
    return Document("Heat loss from logged temperatures", f"Thermal network: {result.problem.name}", span, blocks)


def _findings(result: GreyBox) -> Iterator[Block]:
    yield from trust(result.converged, result.warnings)
    loss, between = estimate(result.heat_loss_coefficient, "W/K")
    yield Paragraph(
        f"The building loses about {loss}: so many watts keep it one degree warmer than outdoors."
        + (f" Nine times in ten, the true figure lies in a range such as this one, {between}." if between else ""),
        "lead",
    )
    hours = result.time_constants / HOUR
    figures = {"Heat-loss coefficient": (result.heat_loss_coefficient, "W/K")}
    figures["Slowest time constant" if hours.shape[1] > 1 else "Time constant"] = hours[:, 0], "h"
    if hours.shape[1] > 1:
        figures["Fastest time constant"] = hours[:, -1], "h"
    if result.problem.latent:
        figures["Mean unmeasured heat"] = result.theta["gain_mean"].to_numpy(), "W"
    estimates = {label: estimate(*figure) for label, figure in figures.items()}
    yield KeyFigures([Key(label, value, span and f"likely {span}") for label, (value, span) in estimates.items()])
    if not result.problem.latent:
        logged = "the heating and the sun" if "solar" in result.problem.log.inputs else "the heating"
        yield Paragraph(
            f"This takes {logged} to be all the heat there was. Any other, as from people and appliances, makes the "
            "heat loss read low by more than its range shows. For an occupied building, fit a latent force."
        )
    yield Heading("The log and the network")
    yield Picture.of(
        result.plot_fit(),
        "Measured and simulated indoor temperature, outdoor temperature and heating over time.",
        "The network is started on the first three hours and then runs on its inputs, without seeing the readings.",
    )
    yield Bullets(result.problem.log.notes)
    if result.problem.latent:
        yield Heading("Unmeasured heat")
        yield Picture.of(
            result.plot_hidden_heat(),
            "Unmeasured heat over time, with its 90% band.",
            "Heat from people, appliances and unlogged sun, less any lost through open windows.",
        )


def _errors(result: GreyBox) -> Iterator[Block]:
    yield Heading("What the network misses")
    yield Paragraph(
        "Each reading is predicted from those before it. If the model holds all that the log has to tell, the errors "
        "of these predictions are white noise: nothing predicts them."
    )
    rows = [
        [
            str(name).capitalize(),
            "Passed" if test["verdict"] == "pass" else "Failed",
            "under 0.001" if test["p_value"] < 0.001 else number(test["p_value"], 2),
            test["sentence"],
        ]
        for name, test in result.whiteness().iterrows()
    ]
    yield Table(
        ["Test", "Outcome", "p", "Meaning"],
        rows,
        "llrl",
        "White noise fails one test or more only once in a hundred logs.",
    )
    yield Picture.of(
        result.plot_residuals(),
        "One-step errors over time, their autocorrelation and their cumulative periodogram.",
        "White noise stays within the grey 19 times in 20.",
    )


def _method(result: GreyBox) -> Iterator[Block]:
    problem, table = result.problem, result.summary()
    yield Heading("Parameters")
    if any(isinstance(problem.priors.get(name), Prior) for name in problem.network.parameters):
        yield Picture.of(
            result.plot_parameters(),
            "Prior and posterior range of each physical parameter.",
            "Where the blue bar is nearly as long as the grey, the log says little and the figure is the prior's.",
        )
    table = table.drop(problem.nuisance, errors="ignore")
    for unit, (shown, factor) in _SHOWN_AS.items():
        rows = table["unit"] == unit
        table.loc[rows, ["q05", "q50", "q95"]] *= factor
        table.loc[rows, "unit"] = shown
    labels = _labels(problem)
    yield parameter_table(table.assign(label=[labels[name] for name in table.index]))
    fixed = {name: value for name, value in problem.priors.items() if value and not isinstance(value, Prior)}
    fixed = {name: value for name, value in fixed.items() if name not in problem.nuisance}
    yield Bullets([f"{name} was fixed at {number(value)} {problem.units[name]}." for name, value in fixed.items()])
    yield Heading("Method", 2)
    yield Paragraph(
        "The building is a network of heat capacities joined by resistances, its temperatures disturbed by noise. "
        "A Kalman filter gives the likelihood of the indoor readings, and the parameters are sampled from their "
        f"posterior. The hold is “{problem.hold}”: {HOLDS[problem.hold]}."
        + (
            " The moments at which the heater switches between rows are taken as unknown."
            * bool(problem.priors.get("timing_sd"))
        )
        + " The ranges allow for how far a richer model moves the parameters." * bool(problem.biases)
        + (
            " Unmeasured heat is a Gaussian process, fitted together with the network: a mean, a daily pattern, swings "
            "over hours, a drift over days and bursts within a step."
            if problem.latent
            else ""
        )
    )
    yield from provenance(result.fit.seed, result.converged, result.fit.divergences)


def _labels(problem: Problem) -> dict[str, str]:
    network = problem.network
    return (
        _MEANINGS
        | {name: f"{name}: resistance, {one} to {other}" for name, (one, other) in network.resistances.items()}
        | {name: f"{name}: capacity, {node}" for node, name in network.nodes.items()}
        | {name: f"{name}: solar aperture, {node}" for name, node in network.apertures.items()}
        | {f"noise_{node}": f"Disturbance, {node}" for node in network.nodes}
        | {f"time_constant_{rank + 1}": f"Time constant {rank + 1}" for rank in range(len(network.nodes))}
    )
