# Settings for the whole site. gpuyard's docs/variables.md lists them all.
slurm_cluster_name: lab

# People, with the same ids on every machine:
#   users_accounts:
#     - {name: ana, uid: 2001, ssh_keys: ["ssh-ed25519 AAAA... ana@laptop"]}
users_accounts: []

# `yard` and batch jobs need homes that all machines share. If yours do not yet:
#   storage_server: ws1
#   storage_shares: [{path: /shared/home, homes: true}]

# Everyone has an equal share and no quota, unless you say otherwise:
#   policy_groups:
#     vision: {users: [ana], share: 2, limits: {a100: 4}}
#   policy_user_limits: {gpus: 8}
