"""A meter's observations as an observed PyMC variable, with a compiled density and a way to simulate them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.abstract import _logprob
from pytensor.tensor.random.op import RandomVariable

from calibration.backend.graph import log_density
from calibration.koh.algebra import likelihood
from calibration.koh.data import MeterData
from calibration.koh.emulators.basis import BasisEmulator
from calibration.koh.emulators.kernel import KernelEmulator
from calibration.koh.posterior.conditioning import Draws, normal
from calibration.koh.problem import Problem
from simulators.errors import InputError


def data_tensor(array: np.ndarray, constant: bool) -> Any:
    """An array as part of a graph. `constant` is as in `Observation`."""
    return pt.constant(np.ascontiguousarray(array)) if constant else pytensor.shared(array)


@dataclass(frozen=True, eq=False)
class Observation:
    """All that is known of one meter in a model. It travels in the graph, so it outlives `pm.do` and copies.

    Attributes:
        problem: Of this meter alone.
        hyperpriors: As the user or the defaults gave them, by name.
        held: The emulator's hyperparameters, if they are not sampled.
        shapes: Of θ and the hyperparameters that make up the variable's first input, in order and by name.
        constant: Whether the data are constants of the graph. As shared variables, other data compile nothing again;
            but the time that `pm.sample` takes to compile grows steeply with their number, and so with the meters.
    """

    problem: Problem
    hyperpriors: Mapping[str, Any]
    held: Mapping[str, np.ndarray]
    shapes: Mapping[str, tuple[int, ...]]
    constant: bool = False

    def tensor(self, array: np.ndarray) -> Any:
        return data_tensor(array, self.constant)

    @property
    def data(self) -> MeterData:
        return self.problem.meter()

    def unpack(self, vectors: np.ndarray) -> dict[str, np.ndarray]:
        """Draws of the meter's θ and of its hyperparameters by name, from rows of the first input."""
        sizes = [int(np.prod(shape)) for shape in self.shapes.values()]
        parts = zip(self.shapes.items(), np.split(vectors, np.cumsum(sizes)[:-1], axis=1), strict=True)
        held = {name: np.repeat(value[None], len(vectors), axis=0) for name, value in self.held.items()}
        return {name: part.reshape(len(vectors), *shape) for (name, shape), part in parts} | held

    def log_density(self, z: Any, vector: Any, matrices: Any) -> Any:
        """log p(z | runs) or, if the emulator's kernel is sampled too, log p(runs, z)."""
        data, q, o = self.data, len(self.data.parameters), len(self.data.z)
        if data.emulator == "own":
            split = o * (o + 1)
            function, arrays = likelihood.given, data.observation_arrays()
            parameters = [matrices[:split], vector[q:], matrices[split:]]
        else:
            function, arrays = self.compiled()
            shift, scale = (self.tensor(each) for each in self.scaling())
            parameters = [(vector - shift) / scale, *([matrices] if data.own_discrepancy else [])]
        shared = [z if name == "z" else self.tensor(array) for name, array in arrays.items()]
        return log_density(function, parameters, *shared)

    def compiled(self) -> tuple[Any, dict[str, np.ndarray]]:
        """The compiled likelihood and its data."""
        data = self.data
        if data.emulator == "basis":
            return likelihood.basis, BasisEmulator(data, {}).arrays()
        if self.held:
            return likelihood.held(data.layout), KernelEmulator(data, self.held).arrays()
        return likelihood.joint(data.layout), data.emulator_arrays(data.x) | data.observation_arrays()

    def scaling(self) -> tuple[np.ndarray, np.ndarray]:
        """The shift and scale from the first input to the compiled likelihood's parameters."""
        data, shapes = self.data, self.shapes.items()
        shift = [data.centre if name == "theta" else np.zeros(shape) for name, shape in shapes]
        scale = [data.half_range if name in ("theta", "eta_length_theta") else np.ones(shape) for name, shape in shapes]
        return np.hstack(shift), np.hstack(scale)

    def simulate(self, vectors: np.ndarray, matrices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(draws, o): observations for each row of the two inputs, with new draws of η, δ and the errors."""
        data, o, values = self.data, len(self.data.z), self.unpack(vectors)
        draws = Draws.of_meter(data, values)
        if data.emulator == "own":
            mean, eta = data.level + matrices[:, :o], matrices[:, o : o * (o + 1)].reshape(-1, o, o)
        else:
            mean, eta = draws.eta(data.x)
        own = data.own_discrepancy
        delta = matrices[:, -o * o :].reshape(-1, o, o) if own else draws.delta(data.x, data.delta_weights)(draws)
        expected, covariance = draws.observed(mean, eta, delta, draws.new_factors(o, rng))
        return expected + normal(covariance, rng)


class KennedyOHagan(RandomVariable):
    """z, given a vector of θ and the hyperparameters, and one of the matrices that a user's own kernels give."""

    __props__ = (*RandomVariable.__props__, "observation")
    name, signature, dtype = "kennedy_ohagan", "(v),(w)->(o)", "float64"
    _print_name = ("KennedyOHagan", "\\operatorname{KennedyOHagan}")

    def __init__(self, observation: Observation, **options: Any) -> None:
        super().__init__(**options)
        self.observation = observation

    def __str__(self) -> str:
        return self.name

    def _supp_shape_from_params(self, *_: Any, **__: Any) -> tuple[int]:
        return (len(self.observation.data.z),)

    def rng_fn(self, rng: np.random.Generator, vector: np.ndarray, matrices: np.ndarray, size: Any) -> np.ndarray:
        batch = np.broadcast_shapes(vector.shape[:-1], matrices.shape[:-1]) if size is None else tuple(size)
        count = int(np.prod(batch))
        rows = [np.broadcast_to(a, (*batch, a.shape[-1])).reshape(count, a.shape[-1]) for a in (vector, matrices)]
        return self.observation.simulate(rows[0], rows[1], rng).reshape(*batch, -1)


@_logprob.register(KennedyOHagan)
def _log_density(op: KennedyOHagan, values: Sequence[Any], _rng: Any, _size: Any, *inputs: Any, **_: Any) -> Any:
    return op.observation.log_density(values[0], *inputs)


def add_variable(name: str, observation: Observation, parts: Sequence[Any], matrices: Sequence[Any]) -> Any:
    """Add the observed variable to the current model. `parts` are as `observation.shapes` lists them."""
    model, data, dim = pm.modelcontext(None), observation.data, f"{observation.data.prefix}observation"
    vector = pt.concatenate([pt.as_tensor(part).astype("float64").flatten() for part in parts])
    flat = pt.concatenate([each.flatten() for each in matrices]) if matrices else pt.zeros(0)
    _, variable = KennedyOHagan(observation)(vector, flat, rng=pt.random.shared_rng(seed=None), return_next_rng=True)
    model.add_coord(dim, range(len(data.z)))
    return model.register_rv(variable, name, observed=observation.tensor(data.z), dims=(dim,))


def observations_in(model: pm.Model) -> list[tuple[Observation, Any]]:
    """Each meter's record, with its observed variable."""
    variables = [each for each in getattr(model, "observed_RVs", ()) if isinstance(each.owner.op, KennedyOHagan)]
    if not variables:
        raise InputError("The model has no observations from `observe` or `build_model`. Add some, or use pm.sample.")
    return [(variable.owner.op.observation, variable) for variable in variables]
