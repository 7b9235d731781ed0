argument_specs:
  main:
    short_description: Install gpuyard's own code and NVIDIA's Python bindings
