function __cordon_offers
    set -l current (commandline -ct)
    cordon complete -- (commandline -opc)[2..] "$current" 2>/dev/null
end
complete -c cordon -n '__cordon_offers | string length -q' -f -a '(__cordon_offers)'
