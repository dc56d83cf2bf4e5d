"""A degree-hour model that can log its calls, dawdle, hang or fail."""

import errno
import os
import subprocess
import sys
import time


def simulate(p, weather):
    if log := p.get("log"):
        with open(log, "a") as file:  # noqa: PTH123
            print(p["ua"], os.getpid(), file=file)
    if p.get("hang"):
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        with open(p["hang"], "w") as file:  # noqa: PTH123
            print(os.getpid(), child.pid, file=file)
        sum(range(10**13))  # holds the interpreter's lock throughout
    if p["ua"] == -1:
        raise ValueError("no such house")
    if p["ua"] == -2:
        os._exit(7)
    if p["ua"] == -3:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    time.sleep(p.get("pause", 0))
    print("chatter on standard output")
    cold = (19 - weather.hourly["temp_air"]).clip(lower=0)
    return {("gas", "heating"): p["ua"] * cold / 1000, ("gas", "hot_water"): 0 * cold + p.get("base", 300) / 1000}
