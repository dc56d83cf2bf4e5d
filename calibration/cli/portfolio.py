"""`koh portfolio`."""

import sys
from pathlib import Path

from calibration.cli import BAD_INPUT
from calibration.cli.options import UNTRUSTED, Fitting, Site


def portfolio(
    *studies: Path,
    site: Site = Site(),  # noqa: B008
    workers: int | None = None,
    scheduler: str | None = None,
    fitting: Fitting = Fitting(),  # noqa: B008
) -> int:
    """Audit many buildings and rank their measures. Run it again to go on where it stopped.

    Args:
        studies: Study files, their folders, or HPXML files. --weather may name a folder with a file named after each.
        workers: How many studies run at once; by default one for each core.
        scheduler: The address of a Dask scheduler, whose workers are used in place of this machine.
    """
    from calibration.jobs.portfolio import run_portfolio

    result = run_portfolio(studies, weather=site.table, workers=workers, scheduler=scheduler, **vars(fitting))
    total = len(result.buildings)
    print(f"{total - len(result.failures)} of {total} studies have a result.")
    if result.failures:
        print(f"koh: these studies failed, for the reasons above: {', '.join(result.failures)}", file=sys.stderr)
    print(f"Ranking: {fitting.out / 'ranking.csv'}\nReport: {fitting.out / 'report.html'}")
    return BAD_INPUT if result.failures else 0 if result.trusted else UNTRUSTED
