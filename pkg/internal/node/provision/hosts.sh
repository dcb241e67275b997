# Removes the files that have the $mark, but for those in $keep.
for file in /etc/containerd/certs.d/*/hosts.toml; do
	if [[ -e $file && $keep != *" $file "* ]] && grep -qxF "$mark" "$file"; then rm "$file" && rmdir --ignore-fail-on-non-empty "${file%/*}"; fi
done
