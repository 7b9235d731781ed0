"""The replay, against real Slurm."""

import json
import statistics

import pytest
from support import eventually

pytestmark = pytest.mark.slow
SECONDS, NEEDS = 5, [18] * 7 + [30]  # GB, four times over
LAYOUTS = {
    "halves": [{"devices": "2-7", "mig-enabled": True, "mig-devices": {"3g.20gb": 2}}],
    "whole": [],
    "too small": [{"devices": "5-7", "mig-enabled": True, "mig-devices": {"2g.10gb": 3}}],
}


def waits_in_slurm(lab):
    script = f"for gb in {' '.join(map(str, NEEDS * 4))}; do sbatch --parsable -o /dev/null --gpus=1"
    jobs = lab.out(f"{script} --extra=gpu-mem=${{gb}}G --wrap 'sleep {SECONDS}'; done", user="ana").split()
    eventually(lambda: not lab.out("squeue -h"), 300)
    listing = (
        f"SLURM_TIME_FORMAT=%s sacct -nXP --state=COMPLETED -S now-1hours -E now -o submit,start -j {','.join(jobs)}"
    )
    rows = eventually(lambda: len(found := lab.out(listing).split()) == len(jobs) and found)
    return [int(start) - int(submit) for submit, start in (row.split("|") for row in rows)]


def test_the_replay_ranks_three_layouts_as_slurm_does(lab, tmp_path):
    history = tmp_path / "jobs.csv"
    history.write_text("submit_s,duration_s,gpus,gpu_mem_gb\n" + "".join(f"0,{SECONDS},1,{gb}\n" for gb in NEEDS * 4))
    predicted, measured = {}, {}
    try:
        for name, layout in LAYOUTS.items():
            with lab.host_vars("dgx", nvidia_mig_layout=layout):
                lab.gpuyard("mig", "apply")
            advice = json.loads(lab.gpuyard("mig", "advise", "--history", history, "--json").stdout)
            predicted[name] = advice["predictions"]["current"]["mean_wait_s"]
            measured[name] = statistics.mean(waits_in_slurm(lab))
        print(f"mean waits: predicted {predicted}, measured {measured}")
        assert sorted(predicted, key=predicted.get) == sorted(measured, key=measured.get)
        # The same jobs, now read from the site's accounting.
        advice = json.loads(lab.gpuyard("mig", "advise", "--since", "5m", "--json").stdout)
        assert advice["jobs"] >= len(NEEDS) * 4
        assert advice["predictions"]["best"]["mean_wait_s"] < advice["predictions"]["current"]["mean_wait_s"]
        assert "|    2g.10gb    |    2g.10gb    |" in lab.gpuyard("mig", "show").stdout
    finally:
        lab.cancel_all()
        lab.gpuyard("mig", "apply")
