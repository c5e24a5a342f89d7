import re
import subprocess
import sys

import pytest

from tests.cluster.conftest import ROOT


@pytest.mark.system
@pytest.mark.timeout(1500)  # each wave gives up by itself, and then the servers are stopped
def test_a_small_chaos_run_does_no_harm():
    command = [sys.executable, "-m", "benchmarks.chaos", "--runs=20", "--workers=2", "--rounds=1"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    tally = dict(re.findall(r"^([a-z ]+): (\d+)$", result.stdout, re.M))
    assert (tally["runs completed"], tally["harms"]) == ("20", "0")
    assert int(tally["runs taken up again after a fault"]) >= 2
    assert int(tally["runs that warned of memory"]) >= 1
