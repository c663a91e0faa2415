# shellcheck shell=sh
# start-command.sh COMMANDS LOG SECONDS: runs them apart from this command, since they may start a
# server or be one, and prints their output so far. Descriptor 2 gets a word if they have not ended.
rm -f "$2" "$2.status"
(
    sh -ec "$1"
    echo $? >"$2.status"
) </dev/null >"$2" 2>&1 &

tenths=0
while [ ! -s "$2.status" ] && [ $((tenths += 2)) -le $(($3 * 10)) ]; do
    sleep 0.2
done 2>/dev/null
cat "$2"
if [ -s "$2.status" ]; then
    read -r status <"$2.status"
    exit "$status"
fi
echo running >&2
