timesync_manage: true
timesync_servers: []
