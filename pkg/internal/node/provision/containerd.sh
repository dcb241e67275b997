# Has containerd read the patches in $keep, and no others of devk's.
if [[ $keep != " " || $updating ]]; then
	for file in /etc/containerd/conf.d/devk-*.toml; do
		[[ $keep = *" $file "* ]] || rm -f "$file"
	done
	# Not every containerd looks there by itself.
	grep -q '^imports' /etc/containerd/config.toml || sed -i "1a imports = ['/etc/containerd/conf.d/*.toml']" /etc/containerd/config.toml
	containerd config dump >/dev/null
	systemctl restart containerd
fi
