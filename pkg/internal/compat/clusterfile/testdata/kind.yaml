kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
featureGates: {ImageVolume: true}
runtimeConfig: {api/beta: "true"}
networking:
  apiServerPort: 16443
  podSubnet: 10.200.0.0/16
  kubeProxyMode: nftables
containerdConfigPatches:
  - |-
    [plugins."io.containerd.grpc.v1.cri"]
      max_concurrent_downloads = 7
    [plugins."io.containerd.grpc.v1.cri".registry.mirrors."localhost:5001"]
      endpoint = ["http://registry:5000"]
kubeadmConfigPatchesJSON6902:
  - group: kubeadm.k8s.io
    version: v1beta3
    kind: ClusterConfiguration
    patch: |
      - {op: add, path: /apiServer/certSANs/-, value: api.shop.test}
nodes:
  - role: control-plane
    image: kindest/node:v1.34.1@sha256:0000
    kubeadmConfigPatches:
      - |
        kind: ClusterConfiguration
        networking: {dnsDomain: shop.test}
        ---
        kind: InitConfiguration
        nodeRegistration:
          kubeletExtraArgs: {node-labels: front=yes}
    extraPortMappings:
      - {containerPort: 80, hostPort: 8080}
      - {containerPort: 53, listenAddress: "::1", protocol: UDP}
  - role: worker
    labels: {tier: true}
    extraMounts:
      - {hostPath: /srv/shop, containerPath: /shop, readOnly: true, propagation: HostToContainer, selinuxRelabel: true}
  - role: worker
