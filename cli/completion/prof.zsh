#compdef prof
# zsh completion for prof. prof itself says what a word can become.

local program=${${(Q)words[1]}/#\~\//$HOME/} word=${(Q)PREFIX} fallback number line
local -a lines ended open expl
lines=(${(f)"$($program -complete -- "${(@Q)words[2,CURRENT-1]}" "$word" 2>/dev/null)"})
read -r fallback number <<<$lines[1]

if [[ $fallback == command ]]; then
    shift $number words
    (( CURRENT -= number ))
    _normal
    return
fi
(( number )) && compset -p $number

if (( $#lines > 1 )); then
    for line in "${(@)lines[2,-1]}"; do
        local name=${line%%$'\t'*} help=${line#*$'\t'}
        local entry=${${name//\\/\\\\}//:/\\:}${help:+:$help}
        [[ $name == *[=:] ]] && open+=($entry) || ended+=($entry)
    done
    _describe 'argument of prof' ended -- open -S ''
    return
fi

case $fallback in
files) _files ;;
folders) _files -/ ;;
hosts) _hosts ;;
*) return 1 ;;
esac
