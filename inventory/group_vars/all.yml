# Settings for the whole site. gpuyard's docs/variables.md lists them all.
slurm_cluster_name: lab

# People, with the same ids on every machine:
#   users_accounts:
#     - {name: ana, uid: 2001, ssh_keys: ["ssh-ed25519 AAAA... ana@laptop"]}
users_accounts: []

# Everyone has an equal share and no quota, unless you say otherwise:
#   policy_groups:
#     vision: {users: [ana], share: 2, limits: {a100: 4}}
#   policy_user_limits: {gpus: 8}
