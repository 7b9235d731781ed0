- name: Check the key across machines
  when: not ansible_check_mode
  block:
    - name: Make a credential on the controller
      ansible.builtin.command: munge --no-input
      delegate_to: "{{ groups.controller[0] }}"
      run_once: true
      register: __munge_credential
      changed_when: false
      no_log: true

    - name: Open it on each machine
      ansible.builtin.command:
        cmd: unmunge --no-output
        stdin: "{{ __munge_credential.stdout }}"
      register: __munge_opened
      changed_when: false
      failed_when: false
      no_log: true

    - name: Stop if a machine rejects the controller
      ansible.builtin.fail:
        msg: >-
          {{ inventory_hostname }}: munge rejects a credential from {{ groups.controller[0] }}
          ({{ __munge_opened.stderr }}). Compare their clocks, and run `systemctl restart munge` on both.
      when: __munge_opened.rc != 0
