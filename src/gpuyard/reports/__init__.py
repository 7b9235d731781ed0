"""What gpuyard writes for people to read: tables, drawings and pages."""
