# Each family of distributions has a place of its own: Red Hat's, SUSE's, Flatcar's and Debian's.
if [ -s /etc/devk/trusted.crt ] || [ -n "$updating" ]; then
	place=/usr/local/share/ca-certificates/devk.crt update=update-ca-certificates
	if [ -d /etc/pki/ca-trust/source/anchors ]; then
		place=/etc/pki/ca-trust/source/anchors/devk.crt update=update-ca-trust
	elif [ -d /etc/pki/trust/anchors ]; then
		place=/etc/pki/trust/anchors/devk.crt
	elif [ ! -w /usr/local ]; then
		place=/etc/ssl/certs/devk.pem
	fi
	install -D -m 644 /etc/devk/trusted.crt $place
	$update >&2
	systemctl restart containerd
fi
