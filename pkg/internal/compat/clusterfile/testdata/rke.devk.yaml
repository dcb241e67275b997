# Not honoured: services.kube-api.audit_log: devk has no such setting
# Not honoured: network.plugin: calico; use none, and install it yourself
# Left out: ignore_docker_version: nodes run containerd, and need no Docker
# Left out: services.etcd.snapshot: devk saves etcd before an upgrade, and with devk snapshot
name: shop-floor
driver: ssh
kubernetesVersion: v1.34.1
cni: flannel
serviceCIDR: 10.50.0.0/16
podCIDR: 10.42.0.0/16
apiserverPort: 6443
certificateNames:
  - api.shop.test
  - 192.0.2.10
admissionPlugins:
  - AlwaysPullImages
extraConfig:
  apiserver:
    v: 2
addons:
  - metrics-server
ssh:
  key: /keys/all
  bastion: gate@192.0.2.1:22
nodes:
  - name: first
    roles: [control-plane, etcd]
    address: 192.0.2.11
    user: ops
    port: 2222
    internalAddress:
      - 10.0.0.11
    apiserver:
      mounts:
        - /etc/audit:/etc/audit:ro
    kubelet:
      env:
        GOGC: 70
  - name: 192-0-2-12
    roles: [worker]
    address: 192.0.2.12
    user: ops
    labels:
      spot: false
    taints:
      - dedicated=db:NoSchedule
    kubelet:
      env:
        GOGC: 70
