retire_timeout: 3600
