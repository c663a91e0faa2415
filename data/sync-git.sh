# shellcheck shell=sh
# Runs in a guest, in its project, to bring the user's commits in:
#
#   pack [OPTION]      takes a pack, with an option for index-pack
#   follow ASIDE HOLD  carries out the orders below, and prints a word for each ref
#   news [WATCHER]     succeeds if a branch, a tag or HEAD is not as the lines "ID NAME" say;
#                      for a WATCHER, only once for each state
#
#   filler ID          that blob was withheld
#   absent PATTERN     never check these paths out
#   shallow ID         that commit has no parents here
#   staged ID          the index may have this blob, and it is the user's
#   ref NAME NEW OLD HEAD      move NAME; the last word is "head" if the user is on it, or "-"
#   head BRANCH NEW OLD FROM   the user's HEAD has gone from FROM at OLD to BRANCH at NEW
#
# A "-" is no commit, or no branch. The words are those of src/common/messages/streams.c. A ref that
# cannot move is put beneath ASIDE. The work tree is never written: the files have come already,
# unless HOLD says that some could not. The status is 3 if there is no git or no repository.
set -eu
verb=$1
shift
PATH=$PATH:/usr/local/bin:/usr/bin:/bin
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_NAMESPACE
export LC_ALL=C GIT_NO_LAZY_FETCH=1
export GIT_CONFIG_PARAMETERS="'core.fsmonitor=false' 'core.hooksPath=/dev/null'"
command -v git >/dev/null && [ -d .git ] || exit 3

# As at the start; src/host/project/history-objects.c says why there are two of them.
add_filler() {
    ! git cat-file -e "$1" 2>/dev/null || return 0
    filler=$(printf 'cordon withheld %.24s\n' "$1" | git hash-object -w --stdin)
    mkdir -p ".git/objects/${1%"${1#??}"}"
    mv ".git/objects/${filler%"${filler#??}"}/${filler#??}" ".git/objects/${1%"${1#??}"}/${1#??}"
    git update-ref "refs/replace/$1" "$(echo "$CORDON_STAND_IN" | git hash-object -w --stdin)"
}

add_absent() {
    mkdir -p .git/info
    if [ "$(git config --bool core.sparseCheckout)" != true ]; then
        echo '/*' >.git/info/sparse-checkout
        git config core.sparseCheckout true
    fi
    git config core.sparseCheckoutCone false
    git config sparse.expectFilesOutsideOfPatterns true
    grep -qxF "!$1" .git/info/sparse-checkout || printf '!%s\n' "$1" >>.git/info/sparse-checkout
}

# Git applies the sparse patterns only when it writes the work tree. Were it not told, it would take
# a file that is new in the index, and rightly not here, for a deletion.
skip_absent() {
    [ "$(git config --bool core.sparseCheckout)" = true ] || return 0
    git -c core.quotePath=false ls-files --deleted | sort >"$scratch/missing"
    [ -s "$scratch/missing" ] || return 0
    mkdir -p "$scratch/tree"
    cp .git/index "$scratch/index"
    GIT_INDEX_FILE=$scratch/index git --work-tree="$scratch/tree" sparse-checkout reapply 2>/dev/null
    GIT_INDEX_FILE=$scratch/index git --work-tree="$scratch/tree" -c core.quotePath=false \
        ls-files -t | sed -n 's/^S //p' | sort | comm -12 - "$scratch/missing" |
        git update-index --skip-worktree --stdin
}

is_under_way() {
    for state in MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD BISECT_LOG rebase-merge rebase-apply; do
        [ ! -e ".git/$state" ] || return 0
    done
    return 1
}

is_in_use_elsewhere() {
    grep -qsxF -e "$1" -e "ref: $1" .git/rebase-*/head-name .git/worktrees/*/rebase-*/head-name \
        .git/worktrees/*/HEAD
}

# The user had staged these when the guest started, and has gone on from there.
unstage_given() {
    [ -s "$scratch/staged" ] || return 1
    git ls-files --stage | grep -Ff "$scratch/staged" | cut -f2 >"$scratch/paths"
    [ -s "$scratch/paths" ] && git --literal-pathspecs reset -q --pathspec-from-file="$scratch/paths"
}

# move_index FROM TO: keeps what the guest has staged, and fails rather than lose any.
move_index() {
    [ "$1" != "$2" ] || return 0
    [ "$hold" = - ] && ! is_under_way || return 1
    [ "$1" != - ] || set -- "$(git hash-object -t tree /dev/null)" "$2"
    git read-tree -m -i "$@" 2>/dev/null || { unstage_given && git read-tree -m -i "$@"; } || return 1
    skip_absent
    git update-index -q --refresh >/dev/null || :
}

# force NAME ID: for a copy of someone else's ref, which may take the place of a folder of them.
force() {
    ! git update-ref "$1" "$2" 2>/dev/null || return 0
    git for-each-ref --format='delete %(refname)' "$1/" | git update-ref --no-deref --stdin
    above=${1%/*}
    while [ "$above" != refs/remotes ]; do
        ! git show-ref -q --verify "$above" || git update-ref --no-deref -d "$above"
        above=${above%/*}
    done
    git update-ref "$1" "$2"
}

contains() {
    [ "$2" = - ] || git merge-base --is-ancestor "$2" "$1"
}

# set_ref NAME NEW NOW: fails if the guest has moved it meanwhile.
set_ref() {
    git update-ref -m 'cordon sync' "$1" "$2" "${3#-}" 2>/dev/null
}

# judge_ref NAME NEW OLD HEAD: moves it if that loses nothing, and sets $word.
judge_ref() {
    now=$(git show-ref --verify --hash "$1" 2>/dev/null) || now=-
    word=diverged
    if [ "$now" = "$2" ]; then
        word=same
        return
    elif [ "$now" != "$3" ] && [ "$now" != - ]; then
        case $1 in refs/tags/*) return ;; esac
        if ! contains "$2" "$now"; then
            ! contains "$now" "$2" || word=same
            return
        fi
    fi
    if is_in_use_elsewhere "$1" ||
        { [ "$1" = "$branch" ] && ! { [ "$4" = head ] && move_index "$now" "$2"; }; }; then
        word=busy
    elif set_ref "$1" "$2" "$now"; then
        word=moved
    fi
}

follow_ref() {
    case $1 in
    refs/remotes/*)
        force "$1" "$2"
        echo moved
        return
        ;;
    esac
    judge_ref "$@"
    copy=${1#refs/heads/}
    copy=$aside/${copy#refs/}
    if [ "$word" = diverged ] || [ "$word" = busy ] || [ -f ".git/$copy" ]; then force "$copy" "$2"; fi
    echo "$word"
}

# The files are now those of the user's branch, so a guest that was still where the user had been
# goes there too.
follow_head() {
    now=$(git rev-parse -q --verify HEAD) || now=-
    if [ "$branch" = "$1" ] && [ "$now" = "$2" ]; then
        echo same
    elif [ "$word" = busy ]; then # of the user's branch, which came just before
        echo busy
    elif [ "$branch" != "$4" ] || { [ "$now" != "$3" ] && ! contains "$2" "$now"; } ||
        { [ "$1" != - ] && [ "$(git show-ref --verify --hash "$1" 2>/dev/null)" != "$2" ]; }; then
        echo diverged
    elif is_under_way || is_in_use_elsewhere "$1" || ! move_index "$now" "$2"; then
        echo busy
    else
        if [ "$1" = - ]; then
            git update-ref --no-deref -m "checkout: moving from ${branch#refs/heads/} to $2" HEAD "$2"
        else
            git symbolic-ref -m 'cordon sync' HEAD "$1"
        fi
        branch=$1
        echo moved
    fi
}

follow() {
    aside=$1 hold=$2 word=same
    branch=$(git symbolic-ref -q HEAD) || branch=-
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    while IFS= read -r line; do
        rest=${line#* }
        # shellcheck disable=SC2086 # a ref's name has no space or wildcard
        case ${line%% *} in
        filler) add_filler "$rest" ;;
        absent) add_absent "$rest" ;;
        shallow) grep -qsx "$rest" .git/shallow || echo "$rest" >>.git/shallow ;;
        staged) echo "$rest" >>"$scratch/staged" ;;
        ref) follow_ref $rest ;;
        head) follow_head $rest ;;
        esac </dev/null
    done
}

news() {
    seen=.git/cordon-seen given=$(mktemp)
    trap 'rm -f "$given"' EXIT
    cat >"$given"
    own=$({
        git show-ref --heads --tags || :
        git symbolic-ref -q HEAD >/dev/null || echo "$(git rev-parse HEAD) HEAD"
    } | grep -vxFf "$given") || :
    [ -n "$own" ] || exit 1
    [ $# -gt 0 ] || exit 0
    [ "$1 $own" != "$(cat "$seen" 2>/dev/null)" ] || exit 1
    printf '%s\n' "$1 $own" >"$seen"
}

case $verb in
pack) git index-pack --stdin "$@" >/dev/null ;;
follow) follow "$@" ;;
news) news "$@" ;;
esac
