"""The `koh` command: a thin layer over the public functions. Nothing heavy is imported before a command needs it."""

import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from importlib.util import find_spec, module_from_spec
from typing import Any

from cyclopts import App, CycloptsError

from simulators.errors import InputError, is_full_disk

BAD_INPUT, INTERRUPTED = 2, 130

app = App(
    name="koh",
    help="Calibrate a building model on its bills, and say what each retrofit will save.",
    version=lambda: version("koh-calibration"),
    suppress_keyboard_interrupt=False,
    result_action="return_int_as_exit_code_else_zero",
)
app.command("calibration.cli.calibrate:calibrate", name="calibrate", help="Calibrate any simulator from two tables.")
app.command("calibration.cli.audit:run", name="run", help="Do the whole audit of a study file.")
app.command("calibration.cli.audit:demo", name="demo", help="Audit the embedded example.")
app.command("calibration.cli.audit:init", name="init", help="Write an example study to edit.")
app.command("calibration.cli.audit:check", name="check", help="Show how a study is read, without simulating.")
app.command("calibration.cli.simulate:simulate", name="simulate", help="Run a house for a year, with no calibration.")
app.command("calibration.cli.weather:weather", name="weather", help="Download the weather of a place.")
app.command("calibration.cli.bills:bills", name="bills", help="Print a file's bills as they are read.")
app.command("calibration.cli.design:design", name="design", help="Write the runs for a simulator elsewhere to make.")
app.command("calibration.cli.portfolio:portfolio", name="portfolio", help="Audit many studies.")
app.command("calibration.cli.greybox:greybox", name="greybox", help="Fit a thermal network to a logger file.")
app.command("calibration.cli.report:report", name="report", help="Write a stored result's report again, or its PDF.")
app.command("calibration.cli.screen:screen", name="screen", help="Rank a study's parameters by their effect.")
app.command("calibration.cli.verify:verify", name="verify", help="Say how much energy a retrofit has avoided.")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # redirected output on Windows is cp1252, which has no θ
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    progress = logging.StreamHandler(sys.stderr)
    loggers = [logging.getLogger(package) for package in ("calibration", "simulators")]
    for logger in loggers:
        logger.addHandler(progress)
        logger.setLevel(logging.INFO)
    try:
        return app(arguments, exit_on_error=False)
    except CycloptsError:
        return BAD_INPUT
    except BrokenPipeError:  # the reader has seen enough, as in `koh bills FILE | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, OSError) as error:
        print(f"koh: {_explain(error)}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("koh: interrupted; any earlier result is unchanged.", file=sys.stderr)
        return INTERRUPTED
    finally:
        for logger in loggers:
            logger.removeHandler(progress)


def _explain(error: InputError | OSError) -> str:
    if isinstance(error, OSError) and is_full_disk(error):
        return (
            f"{error.filename or 'A file'} cannot be written ({error.strerror}). Earlier results and stored runs are "
            "safe: free some space, and start again."
        )
    return str(error)


def program() -> int:
    """`main`, in a process of its own. Sweeping the libraries' million objects for garbage would cost a second."""
    gc.set_threshold(1_000_000)
    _import_on_first_use("arviz")  # nutpie imports it, and Matplotlib with it, for a function that we never call
    status = main()
    gc.freeze()
    return status


def _import_on_first_use(name: str) -> None:
    """Make `import name` cost nothing. `importlib.util.LazyLoader` would load the module at that statement."""
    spec: Any = find_spec(name)

    def load(attribute: str) -> object:
        del vars(module)["__getattr__"]
        spec.loader.exec_module(module)
        return getattr(module, attribute)

    module = module_from_spec(spec)
    vars(module)["__getattr__"] = load
    sys.modules.setdefault(name, module)
