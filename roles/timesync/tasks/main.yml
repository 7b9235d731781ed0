- name: Look at the machine, unless preflight did
  gpuyard_probe:
    refresh: false

- name: Keep the clock set
  when: timesync_manage | bool and __timesync_daemon in __timesync_drop_ins
  block:
    - name: Install chrony where there is no time daemon
      gpuyard_packages:
        names: [chrony]
      when: ansible_facts.gpuyard.time_daemons | length == 0

    - name: Name the site's time servers
      gpuyard_files:
        files:
          - dest: "{{ __timesync_drop_ins[__timesync_daemon] }}"
            content: "{{ lookup('ansible.builtin.template', __timesync_daemon ~ '.j2') if timesync_servers else none }}"
      register: __timesync_drop_in

    - name: Run the time daemon
      gpuyard_service:
        name: "{{ __timesync_daemon }}"
        reads: ["{{ __timesync_drop_ins[__timesync_daemon] }}"]
        outdated: "{{ __timesync_drop_in is changed }}"
