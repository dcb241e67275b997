# On a node that has just booted, containerd may be yet to listen.
until [ -S /run/containerd/containerd.sock ] || ((SECONDS > 60)); do sleep 0.05; done
