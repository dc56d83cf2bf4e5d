"""`koh screen`."""

from pathlib import Path

from simulators.errors import InputError


def screen(
    study: Path, /, *, plot: Path | None = None, seed: int = 0, workers: int | None = None, scheduler: str | None = None
) -> None:
    """Rank a study's parameters by their effect on the bills, before calibrating.

    Args:
        study: The study file.
        plot: A .png, .svg or .pdf file for the figure.
        seed: Fixes every number. `koh run` with the same seed uses these simulator runs again.
        workers: Processes for the runs of your own simulator. By default one a core.
        scheduler: The address of a Dask scheduler to send those runs to.
    """
    if plot and not (plot.suffix.lower() in (".png", ".svg", ".pdf") and plot.parent.is_dir()):
        raise InputError(f"--plot needs a .png, .svg or .pdf file in a folder that exists, not {plot}.")
    from calibration.jobs.screening import screen_study

    check = screen_study(study, seed=seed, workers=workers, scheduler=scheduler)
    print(f"{check.table.drop(columns='label').to_string(float_format='{:.3f}'.format)}\n\n{check.sentence}")
    if plot and (figure := check.plot()):
        figure.savefig(plot)
