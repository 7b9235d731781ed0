"""What runs on the admin's machine, inside Ansible's plugins: the site, its settings and its secrets."""
