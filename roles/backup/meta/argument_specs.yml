argument_specs:
  main:
    short_description: Encrypted backups of the controller's queue, history and secrets
    options:
      backup_enabled:
        type: bool
        description: Whether a timer takes backups. `gpuyard backup` works without it.
      backup_dir:
        type: str
        description: The controller's folder for backups. On a share of another machine, they outlive the controller.
      backup_schedule:
        type: str
        description: When the timer runs, as systemd's `OnCalendar`, such as `hourly`.
      backup_keep:
        type: int
        description: How many backups `backup_dir` keeps.
      backup_fetch_dir:
        type: str
        description: The folder on your computer that gets a copy (`gpuyard backup --to`). Empty means the site's `backups/`.
      backup_restore_file:
        type: str
        description: The file that `restore.yml` loads. `gpuyard restore` sets it.
      backup_restore_overwrite:
        type: bool
        description: Restore over a queue and history that are newer (`--overwrite`).
      backup_restore_end_jobs:
        type: bool
        description: Restore although that ends jobs which began after the backup (`--end-newer-jobs`).
      backup_start_empty:
        type: bool
        description: Lets a controller that has lost its state start with none, ending all jobs. Pass it once, with -e.
