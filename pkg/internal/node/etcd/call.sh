cd /etc/kubernetes/pki/etcd
exec curl --silent --show-error --cacert ca.crt --cert healthcheck-client.crt --key healthcheck-client.key --data-binary @- "https://127.0.0.1:2379/v3/$1"
