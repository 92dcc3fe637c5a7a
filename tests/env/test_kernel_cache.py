import os
import subprocess
import sys

import pytest

USES = {
    "from vrena_probe_middle import RANGE_M": "RANGE_M",
    "from vrena_probe_middle import SAME_M": "SAME_M",
    "import vrena_probe_middle": "vrena_probe_middle.SAME_M",
}


@pytest.mark.parametrize("statement", USES)
def test_a_cached_kernel_follows_a_change_to_an_imported_constant(tmp_path, statement):
    (tmp_path / "vrena_probe_middle.py").write_text(
        "from vrena_probe_constants import RANGE_M\nSAME_M = RANGE_M * 1\n"
    )
    (tmp_path / "vrena_probe_rule.py").write_text(f"{statement}\ndef rule():\n    return {USES[statement]}\n")
    program = (
        "from vrena_env.engine.compiled import kernel; from vrena_probe_rule import rule;"
        "print(kernel(rule)(), sum(kernel(rule).stats.cache_hits.values()))"
    )

    def run_with(range_m):
        (tmp_path / "vrena_probe_constants.py").write_text(f"RANGE_M = {range_m}\n")
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", program]
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True).split()

    assert run_with(4.0) == ["4.0", "0"]
    assert run_with(4.0) == ["4.0", "1"]
    assert run_with(2.0) == ["2.0", "0"]
