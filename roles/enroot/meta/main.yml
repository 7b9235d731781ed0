dependencies:
  - probe
