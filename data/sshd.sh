# shellcheck shell=sh disable=SC2016
# Serves one SSH connection on standard input and output. Runs as root in the guest, in the
# project, with the workspace's environment. Only the workspace's owner can open the channel that
# this arrives on, so the server asks for no key or password.
set -e
sshd=$(PATH=$PATH:/usr/sbin:/sbin command -v sshd) || exit 127
dir=/run/cordon/ssh
mkdir -p $dir /run/sshd /var/empty
[ -f $dir/key ] || {
    ssh-keygen -q -t ed25519 -N '' -f $dir/key.$$ </dev/null
    sed -i 's/^user:[^:]*:/user::/' /etc/shadow
    ln $dir/key.$$ $dir/key || :
}
for sftp in /usr/lib/openssh /usr/libexec/openssh /usr/lib/ssh /usr/libexec; do
    [ ! -x $sftp/sftp-server ] || break
done

# sshd starts each session with an empty environment, in the home folder.
{
    (unset HOME USER LOGNAME SHELL TERM OLDPWD; export PWD; export -p)
    echo 'cd "$PWD"'
    echo '[ -z "$SSH_ORIGINAL_COMMAND" ] || exec "$SHELL" -c "$SSH_ORIGINAL_COMMAND"'
    echo 'exec "$SHELL"'
} >$dir/enter.$$
chmod 644 $dir/enter.$$
mv $dir/enter.$$ $dir/enter

exec "$sshd" -i -f /dev/null -h $dir/key -o LogLevel=ERROR \
    -o PermitEmptyPasswords=yes -o AllowUsers=user -o PrintMotd=no \
    -o AllowAgentForwarding=no -o X11Forwarding=no \
    -o AllowTcpForwarding=local -o AllowStreamLocalForwarding=local \
    -o "Subsystem=sftp $sftp/sftp-server" -o "ForceCommand=. $dir/enter"
