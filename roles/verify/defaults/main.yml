verify_wait: 30
