__timesync_daemon: "{{ ansible_facts.gpuyard.time_daemons | first | default('chrony') }}"
__timesync_drop_ins:
  chrony: /etc/chrony/sources.d/gpuyard.sources
  systemd-timesyncd: /etc/systemd/timesyncd.conf.d/gpuyard.conf
