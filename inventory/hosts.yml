# The machines of the cluster. gpuyard finds their CPUs, memory and GPUs by itself.
# Where `ssh NAME` is not enough:  ws1: {ansible_host: 192.0.2.11, ansible_user: admin}
controller:
  hosts:
    ws1:

compute:
  hosts:
    dgx:
      # Entries as in NVIDIA's mig-parted. A GPU that no entry names is left whole.
      nvidia_mig_layout:
        - {devices: [6], mig-enabled: true, mig-devices: {3g.20gb: 2}}
        - {devices: [7], mig-enabled: true, mig-devices: {3g.20gb: 1, 2g.10gb: 1, 1g.5gb: 2}}
    ws1:
    ws2:
    ws3:
    ws4:
    ws5:
    ws6:

# Optional: machines from which people only submit jobs.
login:
  hosts: {}
