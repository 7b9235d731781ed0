"""What slurmd's unit does before it stops. tests/lab/test_restart.py shows the effect on a real Slurm."""

import pytest
from slurm_programs import Programs

from gpuyard.node.slurm import lull, squeue


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    return Programs(tmp_path / "bin", monkeypatch)


def shows(slurm, state, reservations=""):
    node = f"NodeName=ws5\n   State={state} ThreadsPerCore=2"
    slurm.does("scontrol", f"print({node!r} if 'node' in sys.argv else {reservations!r})")


def changes(slurm):
    return [words[0] for words, _ in slurm.calls("scontrol") if words[0] != "show"]


def test_slurmd_stays_until_the_jobs_that_were_started_have_reached_it(slurm, monkeypatch):
    ages = [["3:00", "0:00"], ["3:01", "0:01"], ["3:02", "0:02"], ["never read"]]

    def rows(*_, **__):
        assert changes(slurm) == ["create"], "or more would start meanwhile"
        return [{"TimeUsed": each} for each in ages.pop(0)]

    shows(slurm, "MIXED")
    monkeypatch.setattr(squeue, "rows", rows)
    lull.begin("ws5")
    assert ages == [["never read"]]


@pytest.mark.parametrize(
    ("state", "reservations", "expected"),
    [
        ("IDLE+NOT_RESPONDING", "", ["create"]),
        ("MIXED+RESERVED", "ReservationName=owner_ws5_1", ["create"]),
        ("IDLE", "ReservationName=gpuyard_ws5.restart", ["delete", "create"]),
        ("IDLE+DRAIN", "", []),
        ("IDLE+MAINTENANCE+RESERVED", "ReservationName=gpuyard_ws5", []),
    ],
)
def test_only_a_node_that_could_get_a_job_is_reserved(slurm, state, reservations, expected):
    shows(slurm, state, reservations)
    lull.begin("ws5")
    assert changes(slurm) == expected


def test_a_controller_that_does_not_answer_is_asked_once(slurm):
    slurm.does("scontrol", "sys.exit('Unable to contact slurm controller')")
    lull.begin("ws5")
    assert (len(slurm.calls("scontrol")), slurm.calls("squeue")) == (1, [])
