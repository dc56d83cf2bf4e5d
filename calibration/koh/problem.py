"""All that a model was built from, as it is kept with a result."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from calibration.koh.data import MeterData
from calibration.storage import write_json
from simulators.errors import InputError
from simulators.findings import Finding, texts
from simulators.priors import Prior

if TYPE_CHECKING:
    from calibration.koh.emulators.base import Emulator

_PRIORS = ("priors", "hyperpriors")


@dataclass(frozen=True, eq=False)
class Problem:
    """The validated inputs of a calibration.

    Attributes:
        meters: By name.
        priors: On each parameter that is not fixed, as cut to the runs. For a tensor of the user's, its marginal.
        method: `"joint"` or `"two-stage"`.
        discrepancy: `"gp"`, `"orthogonal"`, `"none"` or `"own"`; or `"mixed"` if the meters differ.
        findings: What was left out, or lies outside the runs.
        delta_kernels: By meter, the user's kernels for δ. They are code, so they are not stored.
        eta_kernels: Likewise for η.
        hyperpriors: Those on ρ, λ and δ's sd that are a `Prior`, by the variable's name.
        sources: By meter, for each parameter of its runs, the name in `priors` that it takes or the number at which it
            is fixed. By default each takes its own name.
        vector: The variable of the posterior that holds θ.
    """

    meters: Mapping[str, MeterData]
    priors: Mapping[str, Prior]
    method: str
    discrepancy: str
    findings: tuple[Finding, ...] = ()
    delta_kernels: Mapping[str, Any] = field(default_factory=dict)
    eta_kernels: Mapping[str, Any] = field(default_factory=dict)
    hyperpriors: Mapping[str, Prior] = field(default_factory=dict)
    sources: Mapping[str, Sequence[str | float]] = field(default_factory=dict)
    vector: str = "theta"

    @property
    def notes(self) -> tuple[str, ...]:
        return texts(self.findings)

    @property
    def lacks_kernel(self) -> bool:
        """Whether a kernel of the user's own was fitted, and has not been given again."""
        return any(
            (data.own_discrepancy and name not in self.delta_kernels)
            or (data.emulator == "own" and name not in self.eta_kernels)
            for name, data in self.meters.items()
        )

    def meter(self, name: str | None = None) -> MeterData:
        """The meter of that name, or the only one."""
        if name is None and len(self.meters) == 1:
            return next(iter(self.meters.values()))
        if name is None or name not in self.meters:
            raise InputError(f"Say which meter, with meter= one of {list(self.meters)}.")
        return self.meters[name]

    def meter_theta(self, data: MeterData, theta: np.ndarray) -> np.ndarray:
        """The values of a meter's own parameters, from rows of all those in `priors`."""
        columns = dict(zip(self.priors, theta.T, strict=True))
        sources = self.sources.get(data.name, data.parameters)
        return np.column_stack([columns[s] if isinstance(s, str) else np.full(len(theta), s) for s in sources])

    def emulator(self, data: MeterData, hyperparameters: Mapping[str, np.ndarray]) -> "Emulator":
        """A meter's emulator. Each kind is imported only when it is used, since they load Numba or PyMC."""
        if data.emulator == "own":
            if data.name not in self.eta_kernels:
                raise InputError(
                    "η has your own kernel, which is not stored. Use Calibration.load(folder, eta_kernel=)."
                )
            from calibration.koh.emulators.own import OwnEmulator

            return OwnEmulator(data, hyperparameters, self.eta_kernels[data.name])
        if data.emulator == "basis":
            from calibration.koh.emulators.basis import BasisEmulator

            return BasisEmulator(data, hyperparameters)
        from calibration.koh.emulators.kernel import KernelEmulator

        return KernelEmulator(data, hyperparameters)

    def write(self, folder: Path) -> None:
        """Write `model.json` and `model.npz`."""
        plain, arrays = zip(*(data.split() for data in self.meters.values()), strict=True)
        content = {key: {name: prior.to_json() for name, prior in getattr(self, key).items()} for key in _PRIORS}
        content |= {key: getattr(self, key) for key in ("method", "discrepancy", "notes", "sources", "vector")}
        write_json(folder / "model.json", content | {"findings": list(map(asdict, self.findings)), "meters": plain})
        named: Any = {f"{place}.{name}": array for place, own in enumerate(arrays) for name, array in own.items()}
        np.savez(folder / "model.npz", allow_pickle=False, **named)

    @classmethod
    def read(cls, folder: Path, delta_kernel: Any = None, eta_kernel: Any = None) -> Self:
        """Each kernel is one for all the meters, or a dictionary by meter. Keys that a folder lacks take defaults."""
        content, meters = json.loads((folder / "model.json").read_bytes()), {}
        with np.load(folder / "model.npz") as stored:
            for place, plain in enumerate(content["meters"]):
                arrays = {key.partition(".")[2]: stored[key] for key in stored if key.startswith(f"{place}.")}
                meters[plain["name"]] = MeterData(
                    **{"own_discrepancy": content["discrepancy"] == "own"} | plain | arrays
                )
        priors, hyper = ({name: Prior.from_json(one) for name, one in content[key].items()} for key in _PRIORS)
        findings = content.get("findings", [{"code": "note", "text": text} for text in content["notes"]])
        delta, eta = (
            kernel if isinstance(kernel, Mapping) else {} if kernel is None else dict.fromkeys(meters, kernel)
            for kernel in (delta_kernel, eta_kernel)
        )
        method, form, optional = content["method"], content["discrepancy"], {"sources", "vector"} & set(content)
        found = tuple(Finding(**each) for each in findings)
        return cls(meters, priors, method, form, found, delta, eta, hyper, **{key: content[key] for key in optional})
