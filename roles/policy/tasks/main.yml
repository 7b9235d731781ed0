# The slurm role imports the two halves below, around the start of slurmctld. This runs them on a cluster that is up.
- name: Work out the policy
  gpuyard_plan:
    policy: true
  run_once: true
  register: __policy_plan

- name: Apply it
  vars:
    __policy_wanted: "{{ __policy_plan.policy }}"
  block:
    - name: Install the rules
      ansible.builtin.import_tasks: rules.yml

    - name: Keep the accounts
      ansible.builtin.import_tasks: accounts.yml
