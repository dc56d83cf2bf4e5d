"""What a portfolio costs: for each home, on two workers against one, and from 100 houses to 1,000.

    python benchmarks/portfolio.py cost      CPU time of a home in a portfolio, against one in a warm process
    python benchmarks/portfolio.py workers   wall time on one worker and on two; needs two idle cores and a minute
    python benchmarks/portfolio.py scale     CPU time and memory as whole houses go through a local Dask cluster
    python benchmarks/portfolio.py totals    the totals over the 40 homes against their true savings

The homes are the simulated ones in the data folder (--data or KOH_DATA), repeated under new names as often as needed.
`scale` takes copies of the demo's house with three measures instead, and the bills of `--meters`.
"""

import argparse
import json
import logging
import os
import re
import tempfile
import time
from pathlib import Path

os.environ.update(dict.fromkeys(("KOH_CORES", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"))  # as in a worker

import pandas as pd
import psutil
from commands import write_houses

import calibration


class Gauge(logging.Handler):
    """Notes the time and memory used so far whenever a portfolio finishes a home."""

    def __init__(self):
        super().__init__()
        self.rows = []

    def emit(self, record):
        client = psutil.Process()
        others = client.children(recursive=True)
        cpu = time.process_time() + sum(sum(other.cpu_times()[:2]) for other in others)
        memory = {"client_mb": client.memory_info().rss, "workers_mb": sum(each.memory_info().rss for each in others)}
        self.rows.append(
            {"wall": time.perf_counter(), "cpu": cpu} | {name: size / 1e6 for name, size in memory.items()}
        )
        if len(self.rows) % 50 == 0:
            print(len(self.rows), "homes:", {name: round(value) for name, value in self.rows[-1].items()}, flush=True)


def houses(count, folder, data, meters):
    """Study files for so many copies of the demo's house."""
    text = write_houses(folder, data / "tariffs" / "time_of_use.json")[0].read_text()
    if "electricity" not in meters:
        home = (folder / "home.xml").read_text()
        bills = [
            each for each in re.findall(r"(?s)<ConsumptionInfo>.*?</ConsumptionInfo>", home) if "electricity" in each
        ]
        (folder / "home.xml").write_text(home.replace(bills[0], ""))
    for number in range(count):
        (folder / f"{number}.toml").write_text(text.replace("Example ranch house", f"house {number}"))
        yield folder / f"{number}.toml"


def copies(homes, count, folder):
    """Study files for so many homes."""
    for number in range(count):
        home = homes[number % len(homes)].parent
        text = re.sub(r'(?m)\Aname = ".*"', f'name = "home {number}"', (home / "study.toml").read_text())
        text = re.sub(r'"([^"]+\.(?:epw|csv))"', lambda file, home=home: json.dumps(str(home / file[1])), text)
        (folder / f"{number}.toml").write_text(text)
        yield folder / f"{number}.toml"


def measure(studies, workers=1, **options):
    """A portfolio, its readings after each home, and its whole wall and CPU time."""
    gauge, logger = Gauge(), logging.getLogger("calibration.jobs.portfolio")
    logger.setLevel(logging.INFO)
    logger.addHandler(gauge)
    with tempfile.TemporaryDirectory() as out:
        wall, cpu = time.perf_counter(), sum(os.times()[:4])
        portfolio = calibration.run_portfolio(studies, out, workers=workers, **options)
        wall, cpu = time.perf_counter() - wall, sum(os.times()[:4]) - cpu
    logger.removeHandler(gauge)
    assert not portfolio.failures, portfolio.failures
    return portfolio, pd.DataFrame(gauge.rows), wall, cpu


def cost(studies, **options):
    with tempfile.TemporaryDirectory() as out:
        calibration.run_study(studies[0], out, **options)
        start = time.process_time()
        for study in studies[1:]:
            calibration.run_study(study, out, **options)
        alone = (time.process_time() - start) / (len(studies) - 1)
    _, readings, _, cpu = measure(studies, **options)
    each = readings["cpu"].diff().mean()
    print(f"CPU seconds a home after the first, over {len(studies) - 1}: {alone:.2f} in a warm process,")
    print(f"{each:.2f} in a portfolio (client and worker), ratio {each / alone:.2f}.")
    print(f"Once a portfolio (the worker's start, the report): {cpu - each * len(studies):.1f} s.")


def workers(studies, **options):
    measure(studies[:1], **options)  # fills the compile cache
    walls, paces = [], []
    for count in (1, 2):
        _, readings, wall, _ = measure(studies, count, **options)
        after_start = readings["wall"].iloc[-1] - readings["wall"].iloc[:count].mean()
        walls.append(wall)
        paces.append(after_start / (len(studies) - count))
        print(f"{count} worker(s): {wall:.1f} s for {len(studies)} homes; {paces[-1]:.2f} s a home once started")
    print(f"Two against one: {walls[0] / walls[1]:.2f} in all, {paces[0] / paces[1]:.2f} once started.")


def scale(studies, **options):
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": True, "threads_per_worker": 1}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, scheduler_kwargs=scheduler, **local) as cluster:
        _, readings, *_ = measure(studies, None, scheduler=cluster.scheduler_address, **options)
    tenth = len(studies) // 10
    marks = readings.iloc[tenth - 1 :: tenth]
    table = {"homes": marks.index + 1, "cpu_s": marks["cpu"], "a home": marks["cpu"].diff() / tenth}
    print(pd.DataFrame(table).join(marks.filter(like="_mb")).round(2).to_string(index=False))
    print(f"The ranking and the report took {time.perf_counter() - readings['wall'].iloc[-1]:.0f} s more.")


def totals(studies, **options):
    portfolio, *_ = measure(studies, **options)
    truth = pd.DataFrame([json.loads(study.with_name("truth.json").read_text())["savings_kwh"] for study in studies])
    table = portfolio.totals.set_index("measure").filter(like="savings_kwh").assign(truth=truth.sum()).dropna()
    print(table.round().to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    sizes = {cost: 9, workers: 16, scale: 1000, totals: 40}
    parser.add_argument("part", choices=[part.__name__ for part in sizes])
    parser.add_argument("--data", type=Path, default=os.environ.get("KOH_DATA"), required="KOH_DATA" not in os.environ)
    parser.add_argument("--homes", type=int, help="how many, in place of the part's own number")
    parser.add_argument("--meters", choices=["gas", "gas+electricity"], default="gas+electricity")
    parser.add_argument("--draws", type=int, default=500)
    parser.add_argument("--chains", type=int, default=4)
    arguments = parser.parse_args()
    part = globals()[arguments.part]
    homes, count = sorted(arguments.data.resolve().glob("homes/*/study.toml")), arguments.homes or sizes[part]
    with tempfile.TemporaryDirectory() as folder:
        if part is scale:
            studies = list(houses(count, Path(folder), arguments.data, arguments.meters))
        else:
            studies = homes[:count] if part is totals else list(copies(homes, count, Path(folder)))
        part(studies, draws=arguments.draws, chains=arguments.chains)


if __name__ == "__main__":
    main()
