- name: Run munged, which reads the key only when it starts
  gpuyard_service:
    name: munge
    reads: [/etc/munge/munge.key]
    outdated: "{{ __munge_key is changed }}"
    ready: [munge, --no-input, --output=/dev/null]
