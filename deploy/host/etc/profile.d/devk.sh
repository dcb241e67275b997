# crictl, ctr and kubeadm, after any that the host has itself.
PATH=$PATH:/var/lib/devk-host/bin
