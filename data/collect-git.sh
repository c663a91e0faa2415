# shellcheck shell=sh
# Runs in a guest, as root, to bring the work out of one of its repositories:
#
#   list   SCRATCH FOLDER KIND START [ID...]   says what the repository has
#   pack   SCRATCH FOLDER                      writes a pack
#   series SCRATCH FOLDER                      writes the same as patches
#   unignored SCRATCH FOLDER                   lists the untracked files that it does not ignore
#
# Standard input has what the guest was given, as "^ID" lines, and for pack and series the wanted
# ids. The repository is only read: new objects go to SCRATCH. The host believes none of this; see
# src/confined/intake/guest-git.c for what list prints.
set -eu
verb=$1 scratch=$2 folder=$3
shift 3
PATH=$PATH:/usr/local/bin:/usr/bin:/bin
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_NAMESPACE
export GIT_OPTIONAL_LOCKS=0 GIT_NO_REPLACE_OBJECTS=1 GIT_NO_LAZY_FETCH=1 LC_ALL=C
export GIT_CONFIG_PARAMETERS="'core.fsmonitor=false' 'core.hooksPath=/dev/null'\
 'core.splitIndex=false' 'core.safecrlf=false' 'log.showSignature=false'"
# The same content must make the same commit each time it is collected.
export GIT_AUTHOR_NAME=cordon GIT_AUTHOR_EMAIL=cordon@localhost GIT_AUTHOR_DATE='946684800 +0000'
export GIT_COMMITTER_NAME=cordon GIT_COMMITTER_EMAIL=cordon@localhost
export GIT_COMMITTER_DATE="$GIT_AUTHOR_DATE"

# `git submodule deinit` and `git rm` move a submodule's repository into the one above it.
find_absorbed() {
    above=$folder
    while [ "$above" != . ]; do
        case $above in */*) above=${above%/*} ;; *) above=. ;; esac
        GIT_DIR=$PWD/$above/.git/modules/${folder#"$above"/}
        [ ! -d "$GIT_DIR" ] || return 0
    done
    exit 0
}

enter() {
    if [ ! -e "./$folder/.git" ]; then
        [ -n "$folder" ] || exit 0
        find_absorbed
        cd /run
    else
        cd "./$folder"
        GIT_DIR=$PWD/.git
        if [ ! -d .git ]; then
            command -v git >/dev/null || git
            GIT_DIR=$(git rev-parse --resolve-git-dir .git 2>/dev/null) || exit 0
            case $GIT_DIR in /*) ;; *) GIT_DIR=$PWD/$GIT_DIR ;; esac
        fi
    fi
    # A linked worktree is seen to by the repository that it belongs to.
    [ -d "$GIT_DIR/objects" ] || exit 0
    [ "${1-}" != new ] || { [ -s "$GIT_DIR/HEAD" ] && [ -d "$GIT_DIR/refs" ]; } || exit 0
    if [ "$verb" = list ] || [ "$verb" = unignored ]; then
        [ ! -e "$scratch" ] || rm -rf "$scratch"
        mkdir -p "$scratch/objects/info"
        printf '%s\n' "$GIT_DIR/objects" >"$scratch/objects/info/alternates"
    fi
    # Naming the repository also spares it the check of who owns it.
    export GIT_DIR GIT_WORK_TREE="$PWD" GIT_OBJECT_DIRECTORY="$scratch/objects"
}

# Called as a condition, where set -e is off.
unreached() {
    tip=$1
    shift
    found=$(git rev-list -1 "$tip" --not "$@") || exit
    [ -n "$found" ]
}

# commit_index KIND MESSAGE: makes a tip of $scratch/index.
commit_index() {
    tree=$(GIT_INDEX_FILE=$scratch/index git write-tree --missing-ok)
    [ "$tree" != "$(git rev-parse "$base^{tree}")" ] || return 0
    commit=$(git commit-tree --no-gpg-sign ${head:+-p "$head"} -m "$2" "$tree")
    echo "$1 $commit"
}

# Content that is in the index and nowhere else, unless the guest was given it so.
list_staged() {
    ! git diff-index --cached --quiet --diff-filter=AMT "$base" -- || return 0
    git status --porcelain=v2 --untracked-files=no --no-renames --ignore-submodules \
        >"$scratch/status"
    while read -r line state _ _ mode _ _ blob path; do
        case $line$state in
        1[AMT][MDT]) grep -q "$blob" "$scratch/given" || printf '%s %s\t%s\n' "$mode" "$blob" "$path" ;;
        esac
    done <"$scratch/status" >"$scratch/entries"
    [ -s "$scratch/entries" ] || return 0
    GIT_INDEX_FILE=$scratch/index git read-tree "$base"
    GIT_INDEX_FILE=$scratch/index git update-index --index-info <"$scratch/entries"
    commit_index staged "Staged, and then changed or deleted in the work tree"
}

# Commits made on a detached HEAD that it then left for somewhere else. An amend or a reset replaces
# a commit and does not leave it; so does a rebase, if the commit was ever on a branch.
list_detached() {
    if [ -n "$head" ]; then
        git log -g --format='%H %gs' HEAD -- >"$scratch/log"
    else
        echo '- commit (initial):' >"$scratch/log"
        [ ! -s "$GIT_DIR/logs/HEAD" ] || sed -n '$s/^[^ ]* \([^ ]*\) [^	]*	/\1 /p' "$GIT_DIR/logs/HEAD" >>"$scratch/log"
    fi
    left=
    # Newest first, so the line after a move says how HEAD had come to where it was.
    while read -r id action detail _ from _; do
        if [ "$action" != checkout: ] && was_left "$id" && unreached "$id" --all; then
            echo "detached $id"
        fi
        case "$action $detail" in
        "checkout: moving") left=${from#"$id"} ;;
        "rebase (start):" | "rebase: checkout" | "commit (initial):") left=unnamed ;;
        *) left= ;;
        esac
    done <"$scratch/log"
}

was_left() {
    [ "$left" = "$1" ] || { [ "$left" = unnamed ] && ! grep -rqs "$1" "$common/logs/refs/heads"; }
}

# A part that fails must not keep the rest from being listed.
attempt() {
    set +e
    (
        set -e
        "$@"
    )
    # shellcheck disable=SC2181 # in a condition, set -e would be off
    [ $? = 0 ] || echo failed
    set -e
}

# What one work tree's own part of the repository holds.
list_checkout() {
    head=$(git rev-parse -q --verify HEAD) || [ $? = 1 ]
    base=${head:-$(git hash-object -t tree /dev/null)}
    for file in MERGE_AUTOSTASH rebase-merge/autostash rebase-apply/autostash; do
        [ ! -s "$GIT_DIR/$file" ] || echo "stash $(cat "$GIT_DIR/$file")"
    done
    list_detached
}

write_caches() {
    # shellcheck disable=SC2086 # a name a word
    printf '%s/\n' $CORDON_CACHES >"$scratch/caches"
}

list_worktree() {
    GIT_DIR=$1
    read -r link <"$GIT_DIR/gitdir" || return 0
    list_checkout
    if [ -n "$head" ] && ! git symbolic-ref -q HEAD >/dev/null && unreached "$head" --branches; then
        echo "detached $head"
    fi
    cd "$GIT_DIR"
    cd "${link%/.git}" 2>/dev/null && [ -e .git ] || return 0
    GIT_WORK_TREE=$PWD
    list_staged
    rm -f "$scratch/index"
    [ ! -e "$GIT_DIR/index" ] || cp -p "$GIT_DIR/index" "$scratch/index"
    write_caches
    GIT_INDEX_FILE=$scratch/index git -c core.excludesFile="$scratch/caches" add -A --ignore-errors ||
        echo failed
    commit_index worktree "Uncommitted edits in the worktree $PWD"
    case $PWD in *'
'*) return ;; esac
    printf 'folder %s\n' "$PWD"
    GIT_INDEX_FILE=$scratch/index git -c core.quotePath=false ls-files --others --directory \
        --no-empty-directory >"$scratch/strays"
    while IFS= read -r path; do printf 'stray %s/%s\n' "$PWD" "${path%/}"; done <"$scratch/strays"
}

list_refs() {
    # Of a repository that was cloned, only what its remotes lack is work.
    cloned=
    if [ "$1" = new ]; then
        cloned=$(git for-each-ref --format='%(objectname)' refs/remotes)
        if grep -qs '	clone: ' "$GIT_DIR/logs/HEAD"; then
            cloned="$cloned $(sed -n '1s/^[^ ]* \([^ ]*\) .*/\1/p' "$GIT_DIR/logs/HEAD")"
        fi
    fi
    set --
    for id in $cloned; do set -- "$@" "--no-merged=$id"; done
    git for-each-ref "$@" --format='ref %(objectname) %(refname)' >"$scratch/refs"
    # A clone's tags come packed, and some are on no branch.
    while read -r word id name; do
        case ${cloned:+cloned}$name in
        clonedrefs/tags/*) [ -e "$GIT_DIR/$name" ] || [ -d "$GIT_DIR/reftable" ] || continue ;;
        esac
        echo "$word $id $name"
    done <"$scratch/refs"
    # shellcheck disable=SC2086 # ids, a word each
    if [ -n "$head" ] && { [ -z "$cloned" ] || unreached "$head" $cloned; }; then
        echo "head $head $(git symbolic-ref -q HEAD || :)"
    fi
    if [ -s "$GIT_DIR/logs/refs/stash" ] || [ -d "$GIT_DIR/reftable" ]; then
        git log -g --ignore-missing --format='stash %H' refs/stash --
    fi
}

# The commits that new commits point submodules at; and those of such ids that are in this one.
list_links() {
    for id; do
        if git cat-file -e "$id" 2>/dev/null && unreached "$id" --all; then echo "detached $id"; fi
    done
    [ -n "${CORDON_NESTED-}" ] || return 0
    git log --ignore-missing --all --stdin -m --raw --no-abbrev --no-renames --format= \
        <"$scratch/given" >"$scratch/log"
    sed -n 's/^:[0-9]* 160000 [0-9a-f]* \([0-9a-f]*\) .*/link \1/p' "$scratch/log"
}

list_unfinished() {
    for state in rebase-merge:rebase rebase-apply:rebase MERGE_HEAD:merge \
        CHERRY_PICK_HEAD:cherry-pick REVERT_HEAD:revert BISECT_LOG:bisect; do
        [ ! -e "$GIT_DIR/${state%:*}" ] || echo "unfinished ${state#*:}"
    done
}

list() {
    kind=$1 start=$2 common=$GIT_DIR
    shift 2
    cat >"$scratch/given"
    if [ "$kind" = unshared ]; then
        start=$(git rev-list -1 --all --reflog --max-parents=0 --committer='<cordon@localhost>' \
            --grep='^The project, without its history$')
        [ -z "$start" ] || echo "start $start"
    fi
    list_checkout
    list_refs "$kind"
    list_unfinished
    [ "$PWD" = /run ] || attempt list_staged
    list_links "$@"
    for other in "$common"/worktrees/*/gitdir; do
        if [ -e "$other" ]; then attempt list_worktree "${other%/gitdir}"; fi
    done
    echo tracked
    if [ "$kind" = new ] || [ "$PWD" = /run ]; then
        return
    elif [ -n "$start" ] && git cat-file -e "$start" 2>/dev/null; then
        git diff-index --cached --name-only -z --no-renames --diff-filter=A "$start" --
    else
        git ls-files -z
    fi
}

pack() {
    # What was withheld from the history is missing here, and the host has it.
    git rev-list --objects --ignore-missing --missing=allow-any --stdin >"$scratch/listed"
    git pack-objects --stdout --quiet <"$scratch/listed"
}

series() {
    git rev-list --ignore-missing --reverse --topo-order --stdin >"$scratch/commits"
    [ ! -s "$scratch/commits" ] ||
        git log --stdin --no-walk=unsorted --format=email --root --patch --binary -m \
            --first-parent --no-color --no-ext-diff --no-textconv --no-notes \
            --src-prefix="a/${folder:+$folder/}" --dst-prefix="b/${folder:+$folder/}" \
            <"$scratch/commits"
    git for-each-ref --format='-- %0atag %(refname:lstrip=2)%0a%(contents)' refs/tags
}

unignored() {
    write_caches
    git ls-files -z --others --exclude-standard --exclude-from="$scratch/caches"
}

enter "$@"
case $verb in
list) list "$@" ;;
pack) pack ;;
series) series ;;
unignored) unignored ;;
esac
