# shellcheck shell=sh
# Git's clean filter for Git LFS files, in a guest that has neither git-lfs nor the LFS store.
# An unchanged file is turned back into its pointer, so that `git status` is right. A changed one
# is stored whole: a new pointer would name an object that is deleted with the machine.
set -e
content=$(mktemp)
trap 'rm -f "$content"' EXIT
cat >"$content"
sum=$(sha256sum <"$content")
if git cat-file blob ":0:$1" 2>/dev/null | grep -qx "oid sha256:${sum%% *}"; then
    git cat-file blob ":0:$1"
else
    cat "$content"
fi
