# Left out: extraMounts.selinuxRelabel: nodes are not confined by SELinux
kubernetesVersion: v1.34.1
podCIDR: 10.200.0.0/16
dnsDomain: shop.test
apiserverPort: 6443
apiserverHostPort: 16443
featureGates:
  ImageVolume: true
runtimeConfig:
  - api/beta=true
kubeProxyMode: nftables
kubeadmPatches:
  - |
    apiVersion: kubeadm.k8s.io/v1beta3
    jsonPatch:
    - op: add
      path: /apiServer/certSANs/-
      value: api.shop.test
    kind: ClusterConfiguration
  - |
    kind: ClusterConfiguration
    networking:
      dnsDomain: shop.test
containerdPatches:
  - |
    [plugins]
    [plugins.'io.containerd.grpc.v1.cri']
    max_concurrent_downloads = 7
registryMirrors:
  - localhost:5001=http://registry:5000
nodes:
  - name: shop-control-plane
    roles: [control-plane, etcd]
    ports:
      - 0.0.0.0:8080:80/tcp
      - '[::1]:0:53/udp'
    kubeadmPatches:
      - |
        kind: InitConfiguration
        nodeRegistration:
          kubeletExtraArgs:
            node-labels: front=yes
  - name: shop-worker
    roles: [worker]
    labels:
      tier: true
    mounts:
      - /srv/shop:/shop:ro:rslave
  - name: shop-worker2
    roles: [worker]
