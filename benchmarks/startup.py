"""How long `vrena --help` takes to answer, beside an interpreter that does nothing."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

ROUNDS = 21
VRENA = Path(sys.executable).with_name("vrena")
COMMANDS = {
    "python -c pass": [sys.executable, "-c", "pass"],
    "vrena --help": [VRENA, "--help"],
    "vrena --version": [VRENA, "--version"],
    "vrena survey build --help": [VRENA, "survey", "build", "--help"],
    "vrena train --help": [VRENA, "train", "--help"],  # It loads every kind of bot, to list their settings.
}


def seconds(command):
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def main():
    # In turns, so that a change in the machine's load falls on all of them alike.
    rounds = [[seconds(command) for command in COMMANDS.values()] for _ in range(ROUNDS)]
    medians = [statistics.median(each) for each in zip(*rounds, strict=True)]
    for name, median in zip(COMMANDS, medians, strict=True):
        print(f"{name:28} {median:6.3f} s   {median / medians[0]:5.1f} times a bare interpreter")


if __name__ == "__main__":
    main()
