# Nodes are given the images by their tags.
image: {useDigest: false}
operator: {replicas: 1, image: {useDigest: false}}
ipam: {mode: kubernetes}
# Beside kube-proxy, Cilium serves no host ports itself, and the addons ingress and gateway need them.
cni: {chainingMode: portmap}
# The agent runs Envoy itself when a policy needs it, which spares an image.
envoy: {enabled: false}
# The chart would make keys for Hubble, and all clusters would share them through the cache.
hubble: {enabled: false}
