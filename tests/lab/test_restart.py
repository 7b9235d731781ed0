"""A job is due to start while its node's slurmd restarts. It may not be requeued, so a failed launch would lose it."""

from live import completed_at_first_try
from support import eventually

OPTIONS = ("--nodelist=ws5", "--no-requeue", "--mem=100M", "--output=/dev/null")
RESERVATIONS = "scontrol show reservations"


def test_a_job_waits_while_its_nodes_slurmd_is_away(lab):
    lab.run("systemctl stop slurmd", "ws5")
    try:
        job = lab.sbatch("ana", "true", *OPTIONS)
        lab.run("srun --nodelist=ws1 true", user="ben")  # other nodes go on
        eventually(lambda: lab.job(job, "Reason") != "None" or lab.job(job) != "PENDING")
        assert lab.job(job) == "PENDING"
        assert "Duration=00:01:00" in lab.out(RESERVATIONS)  # should slurmd never come back
    finally:
        lab.run("systemctl start slurmd", "ws5")
    assert "ws5" not in lab.out(RESERVATIONS)
    completed_at_first_try(lab, [job])
