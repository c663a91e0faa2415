# shellcheck shell=sh
# For the steps that fit an image to a devcontainer.json. They run as root, and may find few tools.
# Commands always run as user 1000 with the home /home/user, so remoteUser becomes a name for that.

# Prints the lines of FILE but those of the account NAME.
without() {
    while IFS= read -r line || [ -n "$line" ]; do
        [ "${line%%:*}" = "$2" ] || printf '%s\n' "$line"
    done <"$1"
}

# put_first FILE NAME [LINE]: the first line for a number is the one that names it.
put_first() {
    [ -e "$1" ] || return 0
    rest=$(without "$1" "$2")
    printf '%s\n' ${3:+"$3"} "$rest" >"$1"
}

# Sets uid, home and shell to those of the account NAME.
look_up() {
    while IFS=: read -r name _ uid _ _ home shell; do
        [ "$name" != "$1" ] || return 0
    done </etc/passwd
    uid=1000 home=/home/$1 shell=$SHELL
}

has_account() {
    [ "$(without /etc/passwd "$1")" != "$(without /etc/passwd :)" ]
}

# add_account NAME SHELL
add_account() {
    put_first /etc/passwd "$1" "$1:x:1000:1000::/home/$1:$2"
    put_first /etc/group "$1" "$1:x:1000:"
    put_first /etc/shadow "$1" "$1:*:20000::::::"
    echo '#1000 ALL=(ALL:ALL) NOPASSWD: ALL' >/etc/sudoers.d/cordon-remote-user
}

drop_account() {
    for file in passwd group shadow; do
        put_first "/etc/$file" "$1"
    done
}

# A feature that makes the remote user wants the number 1000 free. Each boot brings `user` back.
make_room() {
    drop_account user
}

# Whether the feature in this folder has a line that may make the account NAME. One that spells out
# another name does not, nor does `adduser USER GROUP`.
may_make() {
    grep -rhE 'useradd|adduser|usermod.* (-l|--login) |>> */etc/passwd' ./* 2>/dev/null |
        grep -vE '^[[:space:]]*#|adduser +[^- ][^ ]* +["$[:alpha:]]' |
        grep -qF -e '$' -e "\\" -e "$1"
}

# Runs in a feature's folder. Most features expect the remote user to exist, and one that makes it
# expects the opposite, so an image that lacks the account has it on loan for the others.
provide_user() {
    if may_make "$_REMOTE_USER"; then
        [ ! -e ../lent ] || { drop_account "$_REMOTE_USER" && rm ../lent; }
    elif ! has_account "$_REMOTE_USER"; then
        add_account "$_REMOTE_USER" "$SHELL"
        [ -e "$_REMOTE_USER_HOME" ] || cp -a /home/user "$_REMOTE_USER_HOME"
        : >../lent
    fi
}

# name_users REMOTE CONTAINER: the variables that a feature's script expects.
name_users() {
    look_up "$1"
    export _REMOTE_USER="$1" _REMOTE_USER_HOME="$home"
    look_up "$2"
    export _CONTAINER_USER="$2" _CONTAINER_USER_HOME="$home"
}

adopt() {
    look_up "$1"
    if [ "${home#/home/?}" != "$home" ] && [ "$home" != /home/user ] && [ -d "$home" ] &&
        [ ! -L "$home" ]; then
        cp -a "$home/." /home/user/
        chown -hR 1000:1000 /home/user
        rm -r "$home"
        ln -s /home/user "$home"
    fi
    [ -e "/home/$1" ] || ln -s /home/user "/home/$1"
    if [ "$uid" != 1000 ] && [ "$uid" != 0 ]; then
        find / -xdev -user "$uid" -exec chown -h 1000 {} +
    fi
    put_first /etc/passwd user "user:x:1000:1000::/home/user:$SHELL"
    put_first /etc/group user user:x:1000:
    add_account "$1" "${shell:-$SHELL}"
}

# link_workspace PROJECT PATH: the project is mounted at the host's path, and nowhere else.
link_workspace() {
    rmdir "$2" 2>/dev/null || true
    if [ ! -e "$2" ] && [ ! -L "$2" ]; then
        mkdir -p "${2%/*}/"
        ln -s "$1" "$2"
    fi
}
