enroot_install: true
enroot_version: 4.2.1
enroot_release_url: https://github.com/NVIDIA/enroot/releases/download
# As other projects pin them; they were not checked against the files.
enroot_checksums:
  enroot_4.2.1-1_amd64.deb: 5955c51e88df0c5ed538d87abb5264609d4bad55fa8570745ed5d4ec66c8ab91
  enroot+caps_4.2.1-1_amd64.deb: ca22652dcbdd3ebb6e2c68df781ef4301647c79dd7a41ed62899c2fd0f692750
enroot_path: /var/lib/gpuyard/enroot
enroot_min_free_gb: 20
enroot_hooks: [50-slurm-pmi.sh, 50-slurm-pytorch.sh]
enroot_settings: {}
