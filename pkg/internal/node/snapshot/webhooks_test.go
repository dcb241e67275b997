package snapshot

import (
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"devk/pkg/internal/node/etcd"
)

func TestOnlyWebhooksWithNoFilesGoAhead(t *testing.T) {
	pod := func(name, namespace, app, spec string) etcd.Item {
		return itemOf[corev1.Pod](t, "pods/"+namespace+"/"+name, "{metadata: {namespace: "+namespace+", labels: {app: "+app+"}},"+
			" spec: {containers: [{image: "+name+"}], "+spec+"}}")
	}
	settled := Settled{
		Objects: []etcd.Item{
			itemOf[corev1.Service](t, "services/specs/certs/hook", "{metadata: {namespace: certs}, spec: {selector: {app: hook}}}"),
			itemOf[corev1.Service](t, "services/specs/certs/web", "{metadata: {namespace: certs}, spec: {selector: {app: web}}}"),
		},
		Webhooks: []etcd.Item{itemOf[admissionv1.MutatingWebhookConfiguration](t, "mutatingwebhookconfigurations/hook",
			"{webhooks: [{clientConfig: {service: {namespace: certs, name: hook}}}, {clientConfig: {url: 'https://example.test'}}]}")},
		Pods: []etcd.Item{
			pod("ahead", "certs", "hook", "nodeName: devk, volumes: [{secret: {secretName: tls}}]"),
			pod("on-a-worker", "certs", "hook", "nodeName: devk-m02"),
			pod("with-a-claim", "certs", "hook", "nodeName: devk, volumes: [{persistentVolumeClaim: {claimName: data}}]"),
			pod("an-app", "certs", "web", "nodeName: devk"),
			pod("elsewhere", "default", "hook", "nodeName: devk"),
		},
	}
	if got := settled.WebhookPods("devk"); len(got) != 1 || got[0].Images[0] != "ahead" {
		t.Errorf("got %+v", got)
	}
}
