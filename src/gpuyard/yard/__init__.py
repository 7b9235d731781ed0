"""`yard`, the researcher's command."""
