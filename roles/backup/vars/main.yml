__backup_launcher: ../../runtime/templates/command.py.j2
__backup_upload: /var/lib/gpuyard/restore.tar
