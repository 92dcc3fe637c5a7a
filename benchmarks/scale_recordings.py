"""Loading, importing and exporting 1,000 recordings, and 10,000.

Each is one second of a synthetic pilot's run, with every channel: 51 rows of 45 columns.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from scaling import growth

from vrena_env import export_csv, import_logs, iter_recordings, load_recordings, save_recording

ROWS = 51
RUNS_IN_A_LOG = 100


def stream(folder):
    return sum(run.duration_s for run in iter_recordings(folder / "runs"))


def load(folder):
    load_recordings(folder / "runs")


def to_csv(folder):
    export_csv(folder / "runs", folder / "runs.csv")


def from_csv(folder):
    import_logs(folder / "logs", folder / "imported")


def prepare(folder, count, runs):
    """Copies take as long to read as other runs would, and much less time to make."""
    for number, run in enumerate(runs):
        save_recording(run, folder / "runs" / f"{number}.parquet")
    for number in range(len(runs), count):
        shutil.copy(folder / "runs" / f"{number % len(runs)}.parquet", folder / "runs" / f"{number}.parquet")
    export_csv(runs * (RUNS_IN_A_LOG // len(runs)), folder / "logs" / "0.csv")
    for number in range(1, count // RUNS_IN_A_LOG):
        shutil.copy(folder / "logs" / "0.csv", folder / "logs" / f"{number}.csv")
    return folder


def main(usual=1000):
    from vrena_policies import load_policy, play

    runs = [run[-ROWS:] for run in play(load_policy("pilot"), range(10))]
    with tempfile.TemporaryDirectory() as scratch:
        folders = [prepare(Path(scratch, str(count)), count, runs) for count in (usual, 10 * usual)]
        for name, job in [
            ("Go through recordings", stream),
            ("Hold all recordings", load),
            ("Export recordings as CSV", to_csv),
            ("Import recordings from CSV logs", from_csv),
        ]:
            growth(f"{name} ({usual:,})", job, *folders)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
