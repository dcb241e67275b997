package extras

// The manifests and images in this file are only to be had from their makers.

func githubRoot(repository, tag string) string {
	return "https://raw.githubusercontent.com/" + repository + "/" + tag + "/"
}

// GatewayAPI is the definitions of the standard channel, at the version that Traefik is built with.
// The channel's admission policy is left out, since it would keep users from installing other definitions.
func GatewayAPI() Manifests {
	const version, prefix = "v1.5.1", "config/crd/standard/gateway.networking.k8s.io_"
	return Manifests{
		Name: "gateway-api", Version: version, Root: githubRoot("kubernetes-sigs/gateway-api", version),
		Files: []File{
			{prefix + "backendtlspolicies.yaml", "9b8818172153d72f9c84032db0be0a4a657277d13f5bbc22226ad9481ff57971"},
			{prefix + "gatewayclasses.yaml", "234ad4b2757ee1b3596a4187bb98df071c5bbdd9e1806f692f2dbf8387e6bef4"},
			{prefix + "gateways.yaml", "7416e8300eb4d8c0a71a23445609075bbacbe8bc80104584b019cfe1ebe77c31"},
			{prefix + "grpcroutes.yaml", "979f4125d44d3df24659ba00d1d04ff8e76c45423193e8aae82dd5810d7827df"},
			{prefix + "httproutes.yaml", "682203b109baecb18d38073a578f7bc2c17d22fe9b0c27bf030850abe014c370"},
			{prefix + "listenersets.yaml", "9221468d19fdfbb0026113b1ef64abac64f27607975aff2410361b8b38f0e0bb"},
			{prefix + "referencegrants.yaml", "a8902c486eed0b7339f5bb8a476ccaba0918eb038048402bdc01cbb69b0fbb51"},
			{prefix + "tlsroutes.yaml", "818e4827c469a40e2527a2851591e656782c50fea8dd44812c900d219da09345"},
		},
	}
}

// Headlamp is the dashboard.
func Headlamp() (Manifests, []Image) {
	const version = "v0.45.0"
	return Manifests{
		Name: "headlamp", Version: version, Root: githubRoot("kubernetes-sigs/headlamp", version),
		Files: []File{{"kubernetes-headlamp.yaml", "9a893b6ce1f14660f76c5d79848e64979944125406e762f76278143cd2b863a2"}},
	}, []Image{{Published: "ghcr.io/headlamp-k8s/headlamp:" + version}}
}

// Calico is the pod network, with VXLAN and no BGP.
func Calico() (Manifests, []Image) {
	const version = "v3.32.1"
	var images []Image
	for _, name := range []string{"cni", "node", "kube-controllers"} {
		images = append(images, Image{Published: "quay.io/calico/" + name + ":" + version})
	}
	return Manifests{
		Name: "calico", Version: version, Root: githubRoot("projectcalico/calico", version),
		Files: []File{{"manifests/calico-vxlan.yaml", "c2ab4f9a4ecde01d66e6f040d6745cd7f174d5ded573164c809ffb9f40a9d566"}},
	}, images
}

// Cilium is the pod network. Its makers publish only a chart.
func Cilium() (Manifests, []Image) {
	const version = "1.20.0"
	images := []Image{{Published: "quay.io/cilium/cilium:v" + version}, {Published: "quay.io/cilium/operator-generic:v" + version}}
	return Manifests{
		Name: "cilium", Version: "v" + version, Root: "https://helm.cilium.io/",
		Files: []File{{"cilium-" + version + ".tgz", "c5f013912360d1a334f44ef25f36da59ba3414cdb48f466ee12d0c4fdff27883"}},
	}, images
}
