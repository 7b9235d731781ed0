evaluate_tasks: [devices, storage, parallel, preemption, workload]
evaluate_users: []
evaluate_image: ""
evaluate_allow_cpu: false
evaluate_wait: 600
evaluate_tolerance: 20
evaluate_new_baseline: false
