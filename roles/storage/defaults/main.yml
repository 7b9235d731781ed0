storage_server: null
storage_shares: []
