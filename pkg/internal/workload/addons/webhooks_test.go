package addons

import (
	"strings"
	"testing"
)

func TestAWebhookHoldsBackWhatItJudgesAndNotWhatItNeeds(t *testing.T) {
	const objects = `
{apiVersion: v1, kind: Service, metadata: {name: door, namespace: ops}, spec: {selector: {app: judge}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: server, namespace: ops}, spec: {selector: {matchLabels: {app: judge}},
  template: {metadata: {labels: {app: judge}}, spec: {volumes: [{configMap: {name: settings}}]}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: ops}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: beside, namespace: ops}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: marked, namespace: shop, labels: {judge: me}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: app, namespace: shop}, spec: {template: {metadata: {labels: {app: shop}}}}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook},
  webhooks: [{name: hook, clientConfig: {service: {namespace: ops, name: door}}, `
	for scope, want := range map[string]string{
		`rules: [{apiGroups: [""], resources: [configmaps]}]`:                                             "beside marked",
		`rules: [{apiGroups: [""], resources: [configmaps]}], objectSelector: {matchLabels: {judge: me}}`: "marked",
		`rules: [{apiGroups: [""], resources: [pods]}]`:                                                   "app",
		`rules: [{apiGroups: ["*"], resources: ["*"]}]`:                                                   "marked app",
	} {
		parsed, err := parse([]byte(objects + scope + "}]}"))
		if err != nil {
			t.Fatal(err)
		}
		var tasks []*task
		for _, object := range parsed {
			path := "/apis/" + object.APIVersion + "/namespaces/" + object.Namespace + "/" +
				strings.ToLower(object.Kind) + "s/" + object.Name
			tasks = append(tasks, &task{Object: object, outline: outlineOf(object), path: strings.Replace(path, "/apis/v1", "/api/v1", 1)})
		}
		hook := findWebhooks(tasks)[0]
		var held []string
		for _, task := range tasks {
			if hook.holdsBack(task) {
				held = append(held, task.Name)
			}
		}
		if strings.Join(held, " ") != want || len(hook.servers) != 1 || hook.servers[0].Name != "server" {
			t.Errorf("%s: holds back %v, want %s; it has %d servers", scope, held, want, len(hook.servers))
		}
	}
}
