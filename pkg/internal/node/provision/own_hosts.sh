# Adds the user's $names to the node's hosts file. It runs at boot too, since an engine rewrites that file.
set -euo pipefail
mkdir -p /run/devk
# The script that adds the names of the cluster's nodes takes the same lock.
exec 8>/run/devk/peers.run
flock 8

others=$(with_block 'files of devk' </etc/hosts)
# In a container the file is a bind mount, which can be written but not replaced.
printf '# BEGIN files of devk\n%s\n# END files of devk\n%s\n' "$names" "$others" >/etc/hosts
