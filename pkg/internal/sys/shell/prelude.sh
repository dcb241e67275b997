# An engine may have put proxy variables in the node's environment, and kubeadm
# would copy them into the control plane's pods.
set -euo pipefail
unset http_proxy https_proxy ftp_proxy all_proxy no_proxy HTTP_PROXY HTTPS_PROXY FTP_PROXY ALL_PROXY NO_PROXY
export LC_ALL=C
