"""`yard completion`. Flags are read from each command's help, so there is no second list of them."""

from .console import Parser
from .main import COMMANDS

_SCRIPT = r"""_yard() {
    local word=${COMP_WORDS[COMP_CWORD]} choices=
    if [ "$COMP_CWORD" = 1 ]; then
        choices="%s"
    elif [ "${word:0:1}" = - ]; then
        choices=$(yard "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE -e '--[a-z][a-z-]*' | sort -u)
    fi
    COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _yard yard"""


def completion(words: list[str]) -> int:
    Parser("completion", 'Put this in ~/.bashrc: eval "$(yard completion)"').parse_args(words)
    print(_SCRIPT % " ".join(name for name, (_, _, summary) in COMMANDS.items() if summary))
    return 0
