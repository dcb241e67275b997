//go:build integration

package integration

const (
	webPolicy = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web},
  spec: {podSelector: {matchLabels: {app: web}}, ingress: [{from: [{podSelector: {matchLabels: {run: friend}}}]}]}}`

	blocked = "blocked"
)

func fetchFrom(pod, url string) []string {
	return []string{"devk", "kubectl", "--", "exec", pod, "--", "sh", "-c", `timeout 3 wget -qO- "$0" 2>/dev/null || echo ` + blocked, url}
}

func fetchWeb(pod string) []string { return fetchFrom(pod, "http://web") }

func (u user) runIdlePods(names ...string) {
	u.t.Helper()
	for _, name := range names {
		u.kubectl("run", name, "--image="+toolbox, `--overrides={"spec": {"terminationGracePeriodSeconds": 1}}`, "--", "sleep", "1d")
	}
	for _, name := range names {
		u.kubectl("wait", "pod/"+name, "--for=condition=Ready", "--timeout=5m")
	}
}

// wantPoliciesEnforced needs the toolbox and deployWeb. It leaves the pods "friend" and "stranger", and a policy that tells them apart.
func (u user) wantPoliciesEnforced() {
	u.t.Helper()
	u.runIdlePods("friend", "stranger")
	u.eventually(webPage, fetchWeb("stranger")...)
	u.typing(webPolicy).kubectl("apply", "--filename=-")
	u.eventually(blocked, fetchWeb("stranger")...)
	u.eventually(webPage, fetchWeb("friend")...)
	wantEqual(u.t, "once the rules are written", u.run(fetchWeb("stranger")...), blocked)
}

// testPoliciesWithoutTheEnforcer follows wantPoliciesEnforced.
func testPoliciesWithoutTheEnforcer(u user) {
	t := u.t
	place := func(selector string) {
		u.kubectl("patch", "daemonset/network-policy", "--namespace=kube-system", `--patch={"spec": {"template": {"spec": {"nodeSelector": `+selector+`}}}}`)
	}
	place(`{"nowhere": "true"}`)
	u.kubectl("wait", "pods", "--namespace=kube-system", "--selector=k8s-app=network-policy", "--for=delete", "--timeout=1m")
	wantIn(t, u.run(fetchWeb("friend")...), webPage)
	wantEqual(t, "from another pod", u.run(fetchWeb("stranger")...), blocked)

	// A pod that the policy selects is born while nobody can write its rules.
	u.kubectl("run", "newcomer", "--image="+toolbox, "--labels=app=web", `--overrides={"spec": {"terminationGracePeriodSeconds": 1}}`,
		"--", "sh", "-c", "echo new >/tmp/index.html; exec httpd -f -h /tmp")
	u.kubectl("wait", "pod/newcomer", "--for=condition=Ready", "--timeout=2m")
	newcomer := "http://" + u.kubectl("get", "pod/newcomer", "--output=jsonpath={.status.podIP}")
	wantEqual(t, "to a new pod", u.run(fetchFrom("stranger", newcomer)...), blocked)

	place("null")
	u.eventually("new", fetchFrom("friend", newcomer)...)
	wantEqual(t, "to a new pod, with the enforcer back", u.run(fetchFrom("stranger", newcomer)...), blocked)
	u.kubectl("delete", "pod/newcomer")
}

// testPolicyOfBothDirections follows wantPoliciesEnforced. Its policy lets everything in to the web app and the stranger, and nothing out.
func testPolicyOfBothDirections(u user) {
	u.typing(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: both}, spec: {policyTypes: [Ingress, Egress],
  podSelector: {matchExpressions: [{key: run, operator: NotIn, values: [friend]}]}, ingress: [{from: [{podSelector: {}}]}]}}`).kubectl("apply", "--filename=-")
	defer u.kubectl("delete", "networkpolicy/both")
	u.eventually("default/both policy", "devk", "ssh", "--", "nft list table ip kube-router-filter-ipv4")
	web := "http://" + u.kubectl("get", "pods", "--selector=app=web", "--output=jsonpath={.items[0].status.podIP}") + ":8080"
	wantIn(u.t, u.run(fetchFrom("friend", web)...), webPage)
	wantEqual(u.t, "from a pod that may send nothing", u.run(fetchFrom("stranger", web)...), blocked)
}
