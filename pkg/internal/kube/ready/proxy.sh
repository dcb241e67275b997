# Fails while kube-proxy has changes queued that are not in its rules yet. With no kube-proxy that answers, there is nothing to wait for.
figures=$(curl --silent --fail --max-time 5 http://127.0.0.1:10249/metrics) || exit 0
awk '
	/^kubeproxy_sync_proxy_rules_(endpoint|service)_changes_pending/ && $NF > 0 { behind = 1 }
	/^kubeproxy_sync_proxy_rules_last_queued_timestamp_seconds/ && $NF + 0 > queued { queued = $NF + 0 }
	/^kubeproxy_sync_proxy_rules_last_timestamp_seconds/ && $NF + 0 > synced { synced = $NF + 0 }
	END { exit behind || queued > synced }
' <<<"$figures" || { echo "kube-proxy has changes that are not in its rules yet" >&2; exit 1; }
