# shellcheck shell=bash
# Bash completion for covey. It reads the command's own help, and asks it for the choices of an
# option, so it names neither itself. It works without the bash-completion package too.

# Prints the options of a subcommand with their placeholders, as in --task=classify|regress.
_covey_options() {
    "$1" "$2" --help 2>/dev/null | sed -nE 's/^  (-., |    )(--[^ ]+).*/\2/p'
}

_covey_commands() {
    "$1" --help 2>/dev/null | sed -nE 's/^  ([a-z]+) .*/\1/p'
}

# _covey_offer TYPED WORDS: offers those words, and no file names.
_covey_offer() {
    compopt +o default
    mapfile -t COMPREPLY < <(IFS=$' |\n' && compgen -W "$2" -- "$1")
}

# _covey_offer_values PROGRAM COMMAND TYPED OPTION=PLACEHOLDER
_covey_offer_values() {
    case $4 in
    *=*\|*) _covey_offer "$3" "${4#*=}" ;;
    *=DIR) compopt +o default -o dirnames ;;
    *=FILE* | *=DATA* | *=*.*) ;;
    *) _covey_offer "$3" "$("$1" --choices "$2" "${4%%=*}" 2>/dev/null)" ;;
    esac
    [[ $4 != *=SPEC ]] || compopt -o nospace # its settings follow
}

# With nothing offered, bash completes file names itself, and quotes them.
_covey() {
    local program=${1/#\~\//$HOME/} typed=$2 previous=$3 options option
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _covey_offer "$typed" "$(_covey_commands "$program") help --help --version"
        return
    elif [[ ${COMP_WORDS[1]} == help ]]; then
        _covey_offer "$typed" "$(_covey_commands "$program")"
        return
    fi
    # Bash splits --task=regress into three words.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    options=$(_covey_options "$program" "${COMP_WORDS[1]}")
    while read -r option; do
        if [[ $option == "$previous"=* ]]; then
            _covey_offer_values "$program" "${COMP_WORDS[1]}" "$typed" "$option"
            return
        fi
    done <<<"$options"
    [[ $typed != -* ]] || _covey_offer "$typed" "$(cut -d = -f 1 <<<"$options")"
}

complete -o default -F _covey covey
