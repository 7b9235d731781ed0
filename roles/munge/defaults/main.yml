munge_allow_new_key: false
