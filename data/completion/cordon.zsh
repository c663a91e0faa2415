#compdef cordon
local -a offers
offers=(${(f)"$(cordon complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
offers=("${(@)offers/$'\t'/:}")
_describe cordon offers || _files
