- name: Plan from the saved hardware records, reaching no machine
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Work out slices and slurm.conf
      gpuyard_plan:
        offline: true
      register: plan

    - name: Show slurm.conf
      ansible.builtin.debug:
        var: plan.gpuyard_report.slurm_conf
