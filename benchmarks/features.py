"""CPU seconds of each public feature, through the API and through its command, on a small and a large simulated input.

python benchmarks/features.py [FEATURE ...] [--size small|large] [--work FOLDER] [--no-commands]

An API time leaves out imports and loading compiled code; a command's includes them. Fits that only feed other features
are made once, in the work folder, and are not timed. For the rest, see commands.py (`koh run`, `koh calibrate`),
readers.py (large tables and logs) and kalman.py (the likelihood's gradient).
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from problems import simulated
from threadpoolctl import threadpool_limits

import calibration
from calibration.audit.periods import months
from simulators.building import Building

type Rows = Iterator[tuple[str, str, Callable[[], Any] | None, list[Any] | None]]
"""What is timed, a description of its input, the API call and the command's arguments."""

HOME = {"floor_area": 140, "wall_u": 0.9, "roof_u": 0.4, "window_u": 2.6, "infiltration": 0.7}


@dataclass
class Inputs:
    """Simulated inputs of one size, each made on first use."""

    folder: Path
    large: bool

    def pick(self, small: Any, large: Any) -> Any:
        return large if self.large else small

    @property
    def years(self) -> int:
        return self.pick(1, 5)

    @property
    def home(self) -> str:
        return self.pick("12 bills, 1 year, 3 measures", "60 bills, 5 years, 30 measures")

    @cached_property
    def study(self) -> Path:
        """A home in the example's weather, made warmer or colder each year, with bills from before and after work."""
        path, years = self.folder / "study.toml", self.years
        if path.exists():
            return path
        rng, example, files = np.random.default_rng(0), calibration.example_study().weather, []
        for year in range(2001, 2001 + 2 * years):
            hours = pd.date_range(f"{year}", f"{year + 1}", freq="h", inclusive="left")
            hourly = example.hourly.iloc[np.arange(len(hours)) % 8760].set_axis(hours)
            hourly[["temp_air", "temp_dew"]] += rng.normal(0, 1, 13)[hours.month, None]
            replace(example, hourly=hourly).write_epw(self.folder / f"{year}.epw")
            files.append(f"{year}.epw")
        for name, own, change in ("before", files[:years], {}), ("after", files[years:], {"wall_u": 0.45}):
            weather = calibration.read_weather([self.folder / file for file in own])
            periods = months(weather)
            kwh = Building(HOME | change).simulate(pd.DataFrame(index=[0]), weather, {"gas": periods}).kwh["gas"][0]
            bills = {"start": periods[:, 0], "end": periods[:, 1] - np.timedelta64(1, "D")}
            bills["kWh"] = (kwh * rng.lognormal(0, 0.03, len(kwh))).round()
            pd.DataFrame(bills).to_csv(self.folder / f"{name}.csv", index=False)
        lines = [f"weather.files = {files[:years]}", "bills.gas.file = 'before.csv'", "building.floor_area = 140"]
        lines.append("calibration.method = 'two-stage'")
        for number, key in enumerate(np.resize(list(HOME)[1:], self.pick(3, 30))):
            lines += ["[[measures]]", f"name = 'Measure {number}'", f"scale.{key} = {0.5 + number / 70}", "cost = 2000"]
        path.write_text("\n".join(lines))
        return path

    @cached_property
    def audit(self) -> Path:
        if not (self.folder / "audit").exists():
            calibration.run_study(self.study, self.folder / "audit", chains=2)
        return self.folder / "audit"

    @property
    def problem(self) -> str:
        return self.pick("12 observations, 5 parameters", "48 observations, 20 parameters")

    @cached_property
    def fit(self) -> Any:
        """A calibration from two tables. The large one's draws are repeated to make 20,000."""
        if not (self.folder / "fit").exists():
            tables = simulated(*self.pick((40, 12, 5), (200, 48, 20)), seed=7)
            calibration.calibrate(*tables, method="two-stage", chains=2).save(self.folder / "fit")
        result = calibration.load(self.folder / "fit")
        draws = np.arange(self.pick(500, 10_000)) % result.tree["posterior"].sizes["draw"]
        return replace(result, fit=replace(result.fit, tree=result.tree.isel(draw=draws)))


def start(inputs: Inputs) -> Rows:
    if not inputs.large:
        yield "help", "", None, ["--help"]
        fresh = partial(tempfile.mkdtemp, dir=inputs.folder)
        yield "new study", "the example", lambda: calibration.init_study(fresh()), ["init", fresh()]


def readers(inputs: Inputs) -> Rows:
    bills, years = inputs.study.with_name("before.csv"), inputs.years
    yield "read bills", f"{12 * years} bills", lambda: calibration.read_bills(bills), ["bills", bills]
    yield "read a study", inputs.home, lambda: str(calibration.load_study(inputs.study)), ["check", inputs.study]


def simulator(inputs: Inputs) -> Rows:
    weather, runs = calibration.load_study(inputs.study).weather, inputs.pick(1, 1000)
    cases, periods = pd.DataFrame({"wall_u": np.linspace(0.2, 2, runs)}), {"gas": months(weather)}
    work = partial(Building(HOME).simulate, cases, weather, periods)
    yield "simulator", f"{runs:,} × {len(periods['gas'])} months", work, None


def prediction(inputs: Inputs) -> Rows:
    for points in inputs.pick([12], [200, 2000]):
        x = simulated(2, points, 5, seed=1)[0].drop(columns="use")
        yield "prediction", f"{points:,} points, 200 draws", partial(inputs.fit.predict, x, draws=200), None
    theta = inputs.fit.theta[:1000]
    yield "emulator", f"{len(x):,} points, 1,000 θ", partial(inputs.fit.emulator().predict, theta, x), None


def checks(inputs: Inputs) -> Rows:
    """Each check starts from nothing, though `run_checks` shares work between them."""
    from calibration import checks as library

    def alone(check: Callable[[Any], Any], result: Any) -> Any:
        return check(replace(result))

    size = f"{inputs.problem}, {len(inputs.fit.theta):,} draws"
    for name in (name for name in library.__all__ if name.startswith("check_")):
        yield name, size, partial(alone, getattr(library, name), inputs.fit), None
    yield "next_runs", size, partial(alone, partial(library.next_runs, count=20), inputs.fit), None
    theta = inputs.fit.theta
    instruments = [library.Instrument(key, key, 0.05) for key in theta]
    yield "next_measurement", size, partial(library.next_measurement, theta, theta**2, instruments), None
    yield (
        "run_checks",
        inputs.home,
        partial(alone, library.run_checks, calibration.load(inputs.audit).calibration),
        None,
    )


def screening(inputs: Inputs) -> Rows:
    yield "screening", inputs.home, partial(calibration.screen_study, inputs.study), ["screen", inputs.study]


def measures(inputs: Inputs) -> Rows:
    """The step of `run_study` that follows the fit."""
    from calibration.audit.fit.design import first_runs
    from calibration.audit.fit.model import Fitted, Sampling
    from calibration.audit.pipeline import build_audit

    study, result = calibration.load_study(inputs.study), calibration.load(inputs.audit).calibration
    yield "measures", inputs.home, partial(build_audit, Fitted(study, first_runs(study, 0), result, Sampling())), None


def verification(inputs: Inputs) -> Rows:
    years, out = inputs.years, inputs.folder / "verified"
    audit, bills = inputs.audit, inputs.folder / "after.csv"
    files = [inputs.folder / f"{2001 + years + year}.epw" for year in range(years)]
    work = partial(calibration.verify, audit, bills, files, out, study=inputs.study, measures="Measure 0")
    options = [*(f"--weather={file}" for file in files), "--study", inputs.study, "--measure=Measure 0", "--out", out]
    yield "verification", inputs.home, work, ["verify", audit, bills, *options]


def report(inputs: Inputs) -> Rows:
    yield "report", inputs.home, partial(calibration.write_report, inputs.audit), ["report", inputs.audit]
    work = partial(calibration.write_report, inputs.audit, pdf=True)
    yield "report and PDF", inputs.home, work, ["report", inputs.audit, "--pdf"]


def storage(inputs: Inputs) -> Rows:
    size = f"{inputs.problem}, {len(inputs.fit.theta):,} draws"
    for kind, described, result in ("audit", inputs.home, calibration.load(inputs.audit)), ("fit", size, inputs.fit):
        yield f"save {kind}", described, partial(result.save, inputs.folder / "copy"), None
        yield f"load {kind}", described, partial(calibration.load, inputs.folder / "copy"), None


def regression(inputs: Inputs) -> Rows:
    """Hyperparameters are optimised, and the fit predicts at its own x."""
    rng = np.random.default_rng(0)

    def work(x: np.ndarray, y: np.ndarray) -> Any:
        return calibration.regress(x, y).predict(x)

    for rows, columns in inputs.pick([(100, 1), (50, 2)], [(100_000, 1), (500, 2)]):
        x = rng.uniform(0, rows ** (0.6 / columns), (rows, columns))
        y = np.sin(x).sum(axis=1) + rng.normal(0, 0.2, rows)
        yield "regression", f"{rows:,} points × {columns}", partial(work, x, y), None


def _house(rows: int) -> tuple[Any, Any, pd.DataFrame]:
    """A two-node house, its timeline in half-hour steps, and its log."""
    from calibration.gp import kalman

    rng, hours = np.random.default_rng(0), np.arange(rows) / 2
    outdoor = 5 + 4 * np.sin(hours * np.pi / 12) + 3 * np.sin(hours / 31)
    kilowatts = rng.choice([0.0, 4.0], rows // 8 + 1).repeat(8)[:rows]
    drift, forcing = np.array([[-0.12, 0.1], [1.0, -1.0]]), np.array([[0.02, 0], [0, 1.2]])
    system = kalman.StateSpace(drift, np.diag([0.01, 0]), np.eye(2)[1], 0.05**2, np.full(2, 17.0), np.eye(2), forcing)
    line = kalman.timeline(hours, np.column_stack([outdoor, kilowatts]))
    indoor = kalman.draw(system, line, np.full(rows, np.nan), rng, 1, signal=True)[0] + rng.normal(0, 0.05, rows)
    log = {"time": 3600 * hours, "indoor": indoor, "outdoor": outdoor, "heating": 1000 * kilowatts}
    return system, line, pd.DataFrame(log)


def kalman(inputs: Inputs) -> Rows:
    from calibration.gp.kalman import run_filter, smooth

    system, line, log = _house(inputs.pick(1000, 1_000_000))
    for name, function in ("Kalman filter", run_filter), ("smoother", smooth):
        yield name, f"{len(log):,} steps", partial(function, system, line, log["indoor"].to_numpy()), None


def greybox(inputs: Inputs) -> Rows:
    log, file, out = _house(inputs.pick(250, 5000))[2], inputs.folder / "log.csv", inputs.folder / "greybox"
    log.to_csv(file, index=False)
    command = ["greybox", file, *(f"--{name}={name}" for name in log), "--chains=2", "--out", out]

    def work() -> Any:
        return calibration.run_greybox(calibration.read_log(file), out=out, chains=2)

    yield "grey-box fit", f"{len(log):,} rows, 2 chains", work, command


FEATURES = (start, readers, simulator, prediction, checks, screening, measures, verification, report, storage)
FEATURES += (regression, kalman, greybox)


def api_seconds(work: Callable[[], Any], warm: bool) -> float:
    """The time of one call; the least of two if the code is not yet `warm`, or if the call is short."""
    times: list[float] = []
    while len(times) < (1 if warm and times and times[0] > 0.3 else 2):
        before = time.process_time()
        work()
        times.append(time.process_time() - before)
    return min(times)


def command_seconds(arguments: list[Any]) -> float:
    before = sum(os.times()[2:4])
    done = subprocess.run([Path(sys.executable).with_name("koh"), *arguments], capture_output=True, text=True)
    if done.returncode not in (0, 3):  # 3 is a complete result that is not trusted
        raise SystemExit(done.stderr)
    return sum(os.times()[2:4]) - before


def main() -> None:
    features = {feature.__name__: feature for feature in FEATURES}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("features", nargs="*", metavar="FEATURE", help=", ".join(features))
    parser.add_argument("--size", choices=["small", "large"], help="By default both.")
    parser.add_argument("--work", type=Path, help="Keep the inputs and fits here, and use them again.")
    parser.add_argument("--no-commands", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.features) - set(features):
        parser.error(f"there is no feature {min(unknown)}; choose from {', '.join(features)}")
    os.environ |= {"KOH_CORES": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    print("| Feature | Input | API, CPU s | Command, CPU s |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        sizes = [options.size] if options.size else ["small", "large"]
        both = [Inputs(Path(options.work or scratch, size), size == "large") for size in sizes]
        warm = set()
        for feature, inputs in ((name, inputs) for name in options.features or features for inputs in both):
            inputs.folder.mkdir(parents=True, exist_ok=True)
            for name, size, work, command in features[feature](inputs):
                api = f"{api_seconds(work, name in warm):.4f}" if work else ""
                whole = f"{command_seconds(command):.2f}" if command and not options.no_commands else ""
                print(f"| {name} | {size} | {api} | {whole} |", flush=True)
                warm.add(name)


if __name__ == "__main__":
    main()
