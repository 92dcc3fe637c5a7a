import json
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest


@pytest.fixture
def fits_a_phone(browser):
    """Checks that a report's tables need no sideways scrolling on a phone, and returns their labels."""

    def check(report):
        page = browser.new_page(viewport={"width": 360, "height": 740})
        page.goto(report.as_uri())
        cells = page.locator("table[id] tbody :is(th, td)").evaluate_all(
            """cells => cells.filter(cell => cell.textContent.trim()).map(cell => ({
                right: cell.getBoundingClientRect().right,
                label: getComputedStyle(cell, "::before").content.slice(1, -1),
            }))"""
        )
        assert all(0 < cell["right"] <= 360 for cell in cells)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.close()
        return {cell["label"] for cell in cells}

    return check


@pytest.fixture
def dask_cluster(tmp_path_factory, unavailable):
    """A real scheduler and two workers on loopback, each in an empty folder: `address`, `workers`."""
    try:
        from distributed import Client
    except ImportError:
        unavailable("Dask is not installed")
    started = []

    def start(*arguments):
        folder = tmp_path_factory.mktemp("dask")
        options = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        command = [sys.executable, "-m", "dask", *arguments, *options]
        with (folder / "log").open("w") as log:
            started.append(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log))
        return folder

    try:
        card = start("scheduler", "--port", "0", "--scheduler-file", "card.json") / "card.json"
        while not (card.exists() and card.read_text().endswith("}")):
            assert started[0].poll() is None, card.with_name("log").read_text()
            time.sleep(0.1)
        address = json.loads(card.read_text())["address"]
        for nanny in "--no-nanny", "--nanny":  # Under a nanny, the worker is a daemon process.
            start("worker", address, "--nthreads", "1", nanny)
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(address=address, workers=started[1:])
    finally:
        for process in started:
            process.kill()
            process.wait()
