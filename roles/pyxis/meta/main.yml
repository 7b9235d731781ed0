dependencies:
  - runtime
