"""How a job's time and memory grow from its usual size to ten times that. The scale scripts share this."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor


def _measure(job, argument):
    started = time.perf_counter()
    job(argument)
    return time.perf_counter() - started, max(_own_peak_mb(), _peak_mb(resource.RUSAGE_CHILDREN))


def _peak_mb(who):
    return resource.getrusage(who).ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def _own_peak_mb():
    if sys.platform != "linux":
        return _peak_mb(resource.RUSAGE_SELF)
    # Linux's rusage starts from the parent's peak, which may have made the job's input.
    with open("/proc/self/status") as status:  # noqa: PTH123
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


def in_fresh_process(job, argument):
    """The seconds and the peak megabytes of `job(argument)`, which must be a module's own function."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure, job, argument).result()


def growth(name, job, usual, tenfold):
    """Print one row. `usual` and `tenfold` are the job's arguments: sizes, or inputs made beforehand."""
    small_s, small_mb = in_fresh_process(job, usual)
    large_s, large_mb = in_fresh_process(job, tenfold)
    print(
        f"{name:44} {small_s:6.1f} s to {large_s:6.1f} s ({large_s / small_s:4.1f} times)   "
        f"{small_mb:5.0f} MB to {large_mb:5.0f} MB ({large_mb / small_mb:3.1f} times)",
        flush=True,
    )
