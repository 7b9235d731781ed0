- name: Share homes and datasets, on a cluster that site.yml has built
  hosts: controller:compute:login
  become: true
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Work under the cluster's lock
      block:
        - name: Be the only run that changes the cluster
          ansible.builtin.import_role:
            name: change

        - name: Check the site and the machines
          ansible.builtin.import_role:
            name: preflight

        - name: Check the shares
          ansible.builtin.import_role:
            name: storage
            tasks_from: check

        - name: Show the plan
          gpuyard_announce:
            steps: "{{ (exporting + mounting) | selectattr('steps', 'defined') | map(attribute='steps') | flatten }}"
          vars:
            exporting: "{{ ansible_play_hosts | map('extract', hostvars, '__storage_exporting') }}"
            mounting: "{{ ansible_play_hosts | map('extract', hostvars, '__storage_mounting') }}"
          run_once: true

        - name: Export and mount
          ansible.builtin.import_role:
            name: storage

        - name: Give people their homes
          ansible.builtin.import_role:
            name: users

        - name: Show that each node still takes jobs
          ansible.builtin.import_role:
            name: verify
            tasks_from: quick
      always:
        - name: Give the lock back
          ansible.builtin.import_role:
            name: change
            tasks_from: end

- name: Make sure that the lock is given back
  ansible.builtin.import_playbook: release.yml
