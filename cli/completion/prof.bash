# bash completion for prof. prof itself says what a word can become.

# Sets `words` to the line up to the cursor, without quotes and not cut at = and : as COMP_WORDS is,
# and `starts` to where each of them begins in COMP_WORDS.
_prof_split()
{
    local line=${COMP_LINE:0:COMP_POINT} blanks piece i
    for ((i = 0; i <= COMP_CWORD; i++)); do
        blanks=${line%%[![:space:]]*}
        line=${line:${#blanks}}
        piece=${line:0:${#COMP_WORDS[i]}}
        line=${line:${#piece}}
        if [[ $blanks ]] || ((i == 0)); then
            words+=("") starts+=("$i")
        fi
        IFS= read piece <<<"${piece//[\'\"]/}"
        words[-1]+=$piece
    done
}

# Completes another program's command line, which begins at that index of COMP_WORDS.
_prof_command()
{
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif (($1 == COMP_CWORD)) && [[ $2 != */* ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$2")
    else
        compopt -o default
    fi
}

_prof()
{
    local words=() starts=() lines fallback number
    _prof_split
    mapfile -t lines < <("${words[0]/#\~\//$HOME/}" -complete -- "${words[@]:1}" 2>/dev/null)
    read -r fallback number <<<"${lines[0]-}"

    # Readline replaces only $2: what follows the last = or :, or an open quote.
    local word=${words[-1]} replaced line candidate
    IFS= read replaced <<<"${2//[\'\"]/}"
    local before=${COMP_LINE:0:COMP_POINT-${#2}} kept=$((${#word} - ${#replaced}))
    COMPREPLY=()
    for line in "${lines[@]:1}"; do
        candidate=${word:0:number}${line%%$'\t'*}
        candidate=${candidate:kept}
        [[ $candidate != *[=:] ]] || ((${#lines[@]} > 2)) || compopt -o nospace
        # Anyone can name a process or a folder, so a name must not become shell syntax.
        if [[ $before != *[\'\"] ]]; then
            [[ -z $candidate ]] || printf -v candidate %q "$candidate"
            COMPREPLY+=("${candidate//\\,/,}")
        elif [[ $candidate != *[\'\"\$\`\\!]* ]]; then
            COMPREPLY+=("$candidate")
        fi
    done
    ((${#lines[@]} == 1)) || return 0

    case $fallback in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    command) _prof_command "${starts[number]}" "$2" ;;
    hosts)
        mapfile -t COMPREPLY < <(compgen -A hostname -P "${word:kept:number-kept}" -- "${word:number}")
        ;;
    esac
}

complete -F _prof prof
