# Prints the cluster's authorities, one file a line, or "none" on a node that has never had them.
if [ ! -e /etc/kubernetes/pki/ca.key ]; then
	echo none
	exit
fi
cd /etc/kubernetes/pki
for file in ca.crt ca.key etcd/ca.crt etcd/ca.key front-proxy-ca.crt front-proxy-ca.key sa.key; do
	base64 -w 0 $file
	echo
done
