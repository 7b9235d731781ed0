"""A training that outlasts its time limit twice. It only waits, for three minutes, so it runs beside another test."""

from contextlib import contextmanager

RUN = "yard run --runtime=podman --memory=200m"
# It counts up, saves its count when it is warned, and is done on its third start.
SCRIPT = """count=$(cat /work/checkpoint 2>/dev/null || echo 0); echo "start $SLURM_RESTART_COUNT from $count"
[ "$SLURM_RESTART_COUNT" = 2 ] && exit
trap 'sleep 1; echo $count >/work/checkpoint; exit 0' TERM
while sleep 0.5; do count=$((count + 1)); done"""


@contextmanager
def long_training(lab):
    """On the DGX, in ana's image `box`. It must go on from each checkpoint, and a job that follows it gets the last."""

    def ana(command):
        return lab.out(command, user="ana")

    ana("rm -rf long; mkdir long")
    training = ana([*f"{RUN} --restart --time=1m --gpu=a100 -v ./long:/work box sh -c".split(), SCRIPT])
    after = ana(f"{RUN} -d --node=dgx --after {training} -v ./long:/work box cat /work/checkpoint")
    yield
    assert ana(f"timeout 400 yard wait {training} {after}") == "0\n0"
    counts = [int(line.split()[-1]) for line in ana(f"yard logs {training}").splitlines() if line.startswith("start")]
    assert counts[0] == 0 < counts[1] < counts[2] == int(ana(f"yard logs {after}").split()[-1])
