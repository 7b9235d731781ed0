dependencies:
  - probe
  - runtime
