"""The reference lab as Docker containers."""
