access_mode: report
access_admins: []
access_owner: null
access_owner_cores: 1
access_owner_memory: 4G
