# Bash completion for doppel. It knows no subcommand or option: it reads them from the command's --help.
# shellcheck shell=bash

# Usage: _doppel_options COMMAND SUBCOMMAND
_doppel_options() {
    local help
    help=$("$1" "$2" --help 2>/dev/null) || return
    help=${help%%$'\n'Example*}
    if [[ ${help//$'\n'/ } =~ options\ of\ \`doppel\ run|takes\ the\ same\ options|OPTIONS\ OF\ RUN ]]; then
        help+=$'\n'$("$1" run --help)
    fi
    echo --help
    sed -nE '/^(Usage:| +doppel )/p; s/^  (-[^ ]+).*/ \1/p' <<<"$help" | grep -oE '[[ ]--?[a-zA-Z][a-z-]*' | cut -c 2-
}

# Prints the words that may come next. With none, bash offers file names.
_doppel_candidates() {
    local -r command=$1 word=$2 previous=$3 subcommand=${COMP_WORDS[1]}
    if ((COMP_CWORD == 1)); then
        "$command" --help 2>/dev/null | sed -nE '/^Example/q; s/^  ([a-z-]+).*/\1/p'
        echo --help --version
    elif [[ $word == -* ]]; then
        _doppel_options "$command" "$subcommand"
    elif [[ $previous == --param ]]; then
        "$command" params 2>/dev/null | grep -oE '^[a-z_]+\.[a-z_.]+'
    elif ((COMP_CWORD == 2)); then
        "$command" "$subcommand" --help 2>/dev/null | sed -nE '/^$/q; s/^(Usage:)? +doppel [a-z]+ ([a-z]+).*/\2/p'
    fi
}

_doppel() {
    mapfile -t COMPREPLY < <(compgen -W "$(_doppel_candidates "${1/#\~\//$HOME/}" "$2" "$3" | sort -u)" -- "$2")
}

complete -o default -F _doppel doppel
