"""Records, repeats, restarts, arrays and sweeps."""

import json
import shlex

import images
import pytest
import standins
from support import eventually

pytestmark = pytest.mark.usefixtures("box")
RUN = "yard run --runtime=podman --memory=200m"
COMMIT = "git -c user.name=ana -c user.email=ana@localhost commit -q"
TRIAL = '[ "$2" != --seed=3 ] || [ $1 -gt 2 ] || exit 5; echo epoch=1 loss=9; echo "loss=$(($1 * 10 + ${2#*=})).5"'


def ana(lab, command, status=0):
    return lab.run(command, user="ana", status=status)


def test_a_run_is_repeated_exactly_after_a_rebuild_and_after_slurm_has_forgotten_it(lab):
    images.build(lab, "ana", "model", "FROM box\nENV VERSION=old\n")
    standins.install(lab, "ws1", "git")
    ana(lab, f"set -e; rm -rf code; git init -q code; cd code; echo 1 >lr; git add lr; {COMMIT} -m lr; echo 2 >lr")
    script = "echo $VERSION $HF_TOKEN $(cat lr) $(ls /dev/nvidia[0-9] | wc -l) $0; exit 4"
    words = f"{RUN} -d --name=first --gpu=titan_v -e HF_TOKEN -v ./code:/code -w /code model sh -c"
    job = ana(lab, f"HF_TOKEN=hf_s3cret {words} {shlex.quote(script)} 'a b'").stdout.strip()
    first = ana(lab, "yard logs -f first", status=4).stdout.splitlines()[0]
    assert first == "old hf_s3cret 2 1 a b"
    slurms = f"grep -rl hf_s3cret /var/lib/slurm /var/log/slurm /var/lib/mysql; sacct -j {job} -o all -P | grep hf_s3"
    assert lab.run(slurms, status=None).stdout == ""

    record = images.inspect(lab, job)
    assert (record["format"], record["outcome"]["state"], record["outcome"]["status"]) == (1, "FAILED", 4)
    assert record["code"][0]["commit"] == ana(lab, "git -C code rev-parse HEAD").stdout.strip()
    assert "hf_s3cret" not in json.dumps(record)
    assert ana(lab, f"grep -rl hf_s3cret {record['folder']} | xargs stat -c %a").stdout.split() == ["600", "600"]

    images.build(lab, "ana", "model", "FROM box\nENV VERSION=new\n")
    ana(lab, "yard prune")
    # To Slurm, a job under a number that it has never given out is one that it has forgotten.
    ana(lab, f"ln -sfn 9{job} {record['folder']}/job; cd {record['folder']}/../../by-job; mv {job} 9{job}")
    assert images.inspect(lab, f"9{job}")["outcome"]["status"] == 4
    again = ana(lab, f"yard rerun 9{job}")
    assert (ana(lab, f"yard logs -f {again.stdout}", status=4).stdout.splitlines()[0], again.stderr) == (first, "")
    assert images.inspect(lab, again.stdout.strip())["resources"] == record["resources"]
    assert "has changed since that run" in ana(lab, f"echo 3 >code/lr; yard rerun --dry-run 9{job}").stderr
    ana(lab, f"yard rm 9{job}")
    assert "no record" in ana(lab, f"yard inspect 9{job}", status=2).stderr


def sweep_with_two_failures(lab, sizes, seeds):
    listed, good = ",".join(map(str, range(1, seeds + 1))), sizes * seeds - 2
    grid = f"--param size=1..{sizes} --param seed={listed} --lowest loss --json --memory=200m --gpu=a100"
    done = ana(lab, [*f"yard sweep {grid} box sh -c".split(), TRIAL, "sh", "{size}"], status=1)
    rows = json.loads(done.stdout)
    expected = [(size, seed) for size in range(1, sizes + 1) for seed in range(1, seeds + 1) if seed != 3 or size > 2]
    assert [row["results"] for row in rows[:good]] == [{"loss": size * 10 + seed + 0.5} for size, seed in expected]
    assert [(row["parameters"], row["state"], row["status"]) for row in rows[good:]] == [
        ({"size": size, "seed": "3"}, "FAILED", 5) for size in "12"
    ]
    sweep = rows[0]["job"].partition("_")[0]
    assert ana(lab, f"yard logs {sweep}_0").stdout.splitlines()[-1] == "loss=11.5"
    assert ana(lab, f"yard results {sweep}").stdout.count("FAILED (5)") == 2
    again = ana(lab, f"yard rerun --failed {sweep}").stdout.strip()
    assert "2 of 2 tasks" in ana(lab, f"yard wait {again}", status=5).stderr
    merged = [row["job"].partition("_")[0] for row in json.loads(ana(lab, f"yard results {again} --json").stdout)]
    assert (merged.count(sweep), merged.count(again)) == (good, 2)


def test_a_small_sweep_gives_its_table_and_its_failures_are_run_again(lab):
    sweep_with_two_failures(lab, 2, 3)


@pytest.mark.slow
def test_a_sweep_of_forty_with_two_failures_gives_its_table(lab):
    sweep_with_two_failures(lab, 8, 5)


def test_what_follows_a_failure_is_cancelled_or_refused(lab):
    ana(lab, "rm -rf gate; mkdir gate")
    failing = f"{RUN} -d --array=1,2 -v ./gate:/g box sh -c 'until [ -e /g/open ]; do sleep 0.2; done; exit 3'"
    first = ana(lab, failing).stdout.strip()
    second = ana(lab, f"{RUN} -d --name=second --after={first} box").stdout.strip()
    eventually(lambda: f"another job to succeed: {first}" in ana(lab, "yard why second").stdout)
    assert "not running" in ana(lab, "timeout 60 yard kill -s USR1 second", status=2).stderr
    assert "You have no job" in lab.run(f"yard wait {first}", user="ben", status=2).stderr
    assert ana(lab, f"touch gate/open; timeout 120 yard wait {first} {second}", status=3).stdout == "3\n1\n"
    assert images.inspect(lab, second)["outcome"]["state"] == "CANCELLED"
    assert f"was to follow job {first}" in ana(lab, "yard why second").stdout
    assert "would never start" in ana(lab, f"{RUN} -d --after={first} box", status=2).stderr


def test_yard_in_a_batch_script_never_waits_for_its_own_job(lab):
    meet = "sh -c 'touch /m/$0; until [ -e /m/$1 ]; do sleep 0.2; done; echo $(ls /dev/nvidia[0-9])'"
    script = f"""set -e; rm -rf meet; mkdir meet
        yard run --gpus 1 -v ./meet:/m box {meet} a b & yard run --gpus 1 -v ./meet:/m box {meet} b a; wait
        yard run -v ./meet:/m box {meet} c d & yard run --gpus all -v ./meet:/m box {meet} d c; wait
        srun --ntasks=2 --cpus-per-task=1 yard run box sh -c 'echo task $SLURM_PROCID'
        for each in --gpus=3 --cpus=60 --memory=2g --gpu=a100 --nodes=2; do
            yard run $each box && exit 1; [ $? = 2 ]
        done"""
    job = lab.sbatch("ana", script, "--gres=gpu:titan_v:2", "--mem=1G", "--output=within.out", "--error=/dev/null")
    lab.wait_for(job, "COMPLETED", 90)
    own, other, *both, one, two = ana(lab, f"yard logs {job}").stdout.splitlines()
    assert both == [" ".join(sorted([own, other]))] * 2
    assert sorted([one, two]) == ["task 0", "task 1"]


def test_a_new_job_empties_its_output_file_and_a_requeued_one_goes_on_in_it(lab):
    def output(script, *options, requeued=False):
        job = lab.sbatch("ana", script, "--gres=gpu:titan_v:1", "--output=same.out", *options)
        if requeued:
            eventually(lambda: lab.job(job, "RestartCnt") == "1")
            lab.hurry(job)
        lab.wait_for(job, "COMPLETED", 120)
        return [line for line in ana(lab, "cat same.out").stdout.splitlines() if "error" not in line]

    ana(lab, "echo older >same.out")
    assert output("echo new") == ["new"]
    assert output("echo more", "--open-mode=append") == ["new", "more"]
    requeue = "echo start $SLURM_RESTART_COUNT; "
    requeue += '[ -n "$SLURM_RESTART_COUNT" ] || { scontrol requeue $SLURM_JOB_ID; sleep 60; }'
    lines = output(requeue, requeued=True)
    assert [line for line in lines if line.isalnum() or line.startswith("start")] == ["start", "start 1"]
    assert ana(lab, "srun --gres=gpu:titan_v:1 -o same.out echo step; cat same.out").stdout == "step\n"


def test_a_full_home_is_named_and_the_output_is_kept(lab):
    runs = "/home/ana/.local/share/gpuyard/runs"
    ana(lab, "rm -rf gate; mkdir gate")
    lab.run(f"mount -t tmpfs -o size=256k,uid=2001,mode=700 small {runs}")
    try:
        script = "echo early; until [ -e /g/open ]; do sleep 0.2; done; seq 5000"
        job = ana(lab, [*f"{RUN} -d --node=ws1 -v ./gate:/g box sh -c".split(), script]).stdout.strip()
        eventually(lambda: "early" in ana(lab, f"yard logs {job}", status=None).stdout)
        ana(lab, f"cat /dev/zero >{runs}/filler; touch gate/open")
        lab.wait_for(job, "COMPLETED")
        assert "Your home is full" in ana(lab, f"{RUN} --node=ws1 box", status=1).stderr
        why = ana(lab, f"yard why {job}").stdout
        assert "without error" not in why and "probably full" in why
        rest = why.partition(" lacks is in ")[2].split()[0]
        assert ana(lab, f"yard logs {job}; cat {rest}").stdout.split()[-5001:] == ["early", *map(str, range(1, 5001))]
    finally:
        lab.run(f"umount --lazy {runs}")
