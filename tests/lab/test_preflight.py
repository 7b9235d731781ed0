"""Bad sites and machines are refused, all problems at once, before anything changes."""

from support import changed_hosts, eventually

SLICED_5 = [{"devices": [5], "mig-enabled": True, "mig-devices": {"1g.5gb": 7}}]


def test_every_problem_of_a_site_is_named_and_nothing_changes(lab):
    impossible = [{"devices": [6], "mig-enabled": True, "mig-devices": {"3g.20gb": 2, "1g.5gb": 1}}]
    with lab.host_vars("dgx", nvidia_mig_layout=impossible, slurm_setings={}):
        people = [{"name": "ana", "uid": 3001}, {"name": "cara", "uid": 2002}, {"name": "dan", "uid": 2004}]
        done = lab.gpuyard("apply", status=2, users_accounts=people)
    assert "dgx, GPU 6: 2 x 3g.20gb + 1 x 1g.5gb needs 9 memory slices and an A100-40GB has 8." in done.stderr
    assert "dgx: gpuyard has no variable slurm_setings. Did you mean slurm_settings?" in done.stderr
    assert "ws5: ana has uid 2001" in done.stderr
    assert "ws1: uid 2002, meant for cara, belongs to ben" in done.stderr
    assert not changed_hosts(done.stdout)
    assert lab.run("id dan", status=None).rc


def test_a_gpu_in_use_and_a_rival_mig_manager_are_left_alone(lab):
    unit = "/etc/systemd/system/nvidia-mig-manager.service"
    text = "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n"
    lab.run(f"echo '{text}' >{unit} && systemctl enable nvidia-mig-manager", "dgx")
    lab.run("systemd-run --unit=stray --uid=ben -E CUDA_VISIBLE_DEVICES=5 /usr/local/sbin/gpusim use", "dgx")
    try:
        eventually(lambda: lab.out("journalctl --quiet --since=-10s _SYSTEMD_UNIT=stray.service", "dgx"))
        with lab.host_vars("dgx", nvidia_mig_layout=SLICED_5):
            done = lab.gpuyard("apply", status=2)
        assert "dgx: nvidia-mig-manager is enabled" in done.stderr
        assert "dgx, GPU 5: it cannot be re-sliced while used outside Slurm by ben" in done.stderr
        assert lab.host("dgx").service("stray").is_running
    finally:
        lab.run(f"systemctl stop stray; systemctl disable nvidia-mig-manager; rm {unit}", "dgx")


def test_a_limit_that_would_split_slurm_conf_is_refused(lab):
    done = lab.gpuyard("apply", "--limit", "ws5", status=2, slurm_max_time="1-00:00:00")
    assert "ws1: this run changes slurm.conf, so add the controller to --limit." in done.stderr


def test_a_site_that_lost_its_secrets_does_not_get_new_ones_unasked(lab):
    secrets = lab.folder / "secrets.yml"
    aside = secrets.rename(lab.folder / "secrets.aside")
    try:
        assert "secrets.yml is missing" in lab.gpuyard("apply", status=2).stderr
        assert not secrets.exists()
    finally:
        aside.replace(secrets)
