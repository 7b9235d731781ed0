- name: Install the site's key
  ansible.builtin.copy:
    content: "{{ lookup('gpuyard_secret', 'munge_key') }}"
    dest: /etc/munge/munge.key
    owner: munge
    group: munge
    mode: "0600"
    # A key that was there before gpuyard is kept. One of ours that is replaced should be gone.
    backup: "{{ not __munge_member }}"
  no_log: true
  diff: false
  register: __munge_key
