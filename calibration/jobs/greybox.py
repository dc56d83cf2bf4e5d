"""Fit a thermal network to a logger file, and write the result with its report."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from calibration.dynamic.log import Log
from calibration.storage import check_target, staged
from simulators.networks import Network, as_network

if TYPE_CHECKING:
    from calibration.dynamic.greybox.result import GreyBox


def run_greybox(
    log: Log, network: Network | str | None = None, out: str | Path | None = None, **options: Any
) -> "GreyBox":
    """Fit a network, as `koh greybox` does.

    Args:
        log: From `read_log`.
        network: `"1R1C"`, `"2R2C"`, `"3R2C"` or a `Network`. By default 2R2C, or 3R2C with a latent force.
        out: A folder for the result and its report. By default nothing is written.
        **options: As for `fit_network`.
    """
    network = None if network is None else as_network(network)
    if out is not None:
        check_target(out)

    from calibration.dynamic.greybox.model import fit_network
    from calibration.jobs.results import write_report

    result = fit_network(log, network, **options)
    if out is not None:
        with staged(out) as draft:
            result.write(draft)
            write_report(result, draft)
    return result
