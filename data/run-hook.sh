#!/bin/sh
# Stands in a guest's .git/hooks for each of the project's hooks, which lie in .git/host-hooks. They
# were installed for the host's tools, and what git says of a missing one names no cause.
name=${0##*/}
hook=${0%hooks/*}host-hooks/$name

# pre-commit's script ends with the same status whether it or a check is what failed.
lacks_pre_commit() {
    python=$(sed -n 's/^INSTALL_PYTHON=//p' "$hook" | tr -d "'")
    [ -n "$python" ] && [ ! -x "$python" ] && ! command -v pre-commit >/dev/null
}

# An installer that finds a hook in its way may rename this script, and still run it.
[ -x "$hook" ] || exit 0
"$hook" "$@" && exit
status=$?
if [ $status = 126 ] || [ $status = 127 ] || lacks_pre_commit; then
    echo "cordon: the project's $name hook needs a program that this VM lacks. Install it here, or" \
        "with setup: or prepare: in cordon.yaml; or start cordon with --no-hooks" >&2
fi
exit $status
