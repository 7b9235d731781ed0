__policy_launcher: ../../runtime/templates/command.py.j2
# A folder's time changes whenever a file in it is replaced.
__policy_code:
  - /usr/local/lib/gpuyard/gpuyard/core
  - /usr/local/lib/gpuyard/gpuyard/core/policy
  - /usr/local/lib/gpuyard/gpuyard/node
