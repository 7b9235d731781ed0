users_accounts: []
users_manage: true
