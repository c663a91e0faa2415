#!/bin/bash
# The distribution's Slurm, unpacked and not installed: its packages would add users and start services.
set -euo pipefail
folder=$CORDON_TEST_TOOLS/slurm
[[ -e $folder/done ]] && exit
rm -rf "$folder"
mkdir -p "$folder/debs"
cd "$folder/debs"
{
    echo slurm-client slurmctld slurmd slurm-wlm-basic-plugins
    apt-get --simulate --no-install-recommends install slurm-wlm | awk '$1 == "Inst" { print $2 }'
} | xargs -n 1 | sort -u | xargs apt-get -qq download
for deb in *.deb; do
    dpkg-deb --extract "$deb" ..
done
rm -r "$folder/debs"
touch "$folder/done"
