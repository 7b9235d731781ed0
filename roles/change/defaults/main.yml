change_confirm: false
