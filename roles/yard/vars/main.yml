__yard_computes: "{{ 'compute' in group_names }}"
__yard_launcher: "{{ role_path }}/../runtime/templates/command.py.j2"
