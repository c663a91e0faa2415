_cordon() {
    local word
    COMPREPLY=()
    while IFS=$'\t' read -r word _; do
        [[ $word == "$2"* ]] && COMPREPLY+=("$word")
    done < <(cordon complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    return 0
}
complete -o default -F _cordon cordon
