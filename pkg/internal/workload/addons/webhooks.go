package addons

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"devk/pkg/internal/kube"
)

const admissionGroup = "admissionregistration.k8s.io"

// webhook is an admission webhook that is among an addon's objects.
type webhook struct {
	Name           string
	FailurePolicy  string
	ObjectSelector *metav1.LabelSelector
	Rules          []struct{ APIGroups, Resources []string }
	ClientConfig   struct {
		Service struct{ Namespace, Name string }
	}

	// configuration declares the webhook, and servers are the addon's workloads that answer for it.
	configuration *task
	servers       []*task
	// inForce is when the API server can be expected to ask the webhook. It is zero until that is known.
	inForce time.Time
}

// outline has the few fields of any object that tie it to a webhook.
type outline struct {
	Metadata struct{ Labels map[string]string }
	Spec     struct {
		Selector map[string]string
		Template *struct {
			Metadata struct{ Labels map[string]string }
		}
	}
	Webhooks []*webhook
}

func outlineOf(object kube.Object) (found outline) {
	// Other kinds give these fields other types. The decoder passes over those fields, and fills in the rest.
	_ = json.Unmarshal(object.JSON, &found)
	return found
}

func isWebhookConfiguration(path string) bool {
	id := kube.IdentityOf(path)
	return id.Group == admissionGroup && strings.HasSuffix(id.Resource, "webhookconfigurations")
}

// podLabels returns the labels of the object's pods, and false if it is neither a pod nor a workload that keeps pods running.
func (t *task) podLabels() (map[string]string, bool) {
	if t.APIVersion == "apps/v1" && t.outline.Spec.Template != nil {
		return t.outline.Spec.Template.Metadata.Labels, true
	}
	return t.outline.Metadata.Labels, t.APIVersion == "v1" && t.Kind == "Pod"
}

func (t *task) isIn(namespace string) bool { return cmp.Or(t.Namespace, "default") == namespace }

// findWebhooks lists the webhooks among the tasks, and marks the tasks that those need in order to answer.
func findWebhooks(tasks []*task) (hooks []*webhook) {
	for _, t := range tasks {
		if !strings.HasPrefix(t.APIVersion, admissionGroup+"/") {
			continue
		}
		for _, hook := range t.outline.Webhooks {
			if hook != nil {
				hook.configuration = t
				hook.findServers(tasks)
				hooks = append(hooks, hook)
			}
		}
	}
	return hooks
}

func (w *webhook) findServers(tasks []*task) {
	wanted := w.ClientConfig.Service
	at := slices.IndexFunc(tasks, func(t *task) bool { return t.Kind == "Service" && t.Name == wanted.Name && t.isIn(wanted.Namespace) })
	if at < 0 {
		return
	}
	tasks[at].servesWebhook = true
	selector := labels.SelectorFromSet(tasks[at].outline.Spec.Selector)
	for _, server := range tasks {
		if set, runs := server.podLabels(); !runs || !server.isIn(wanted.Namespace) || selector.Empty() ||
			!selector.Matches(labels.Set(set)) {
			continue
		}
		w.servers = append(w.servers, server)
		// A server names its account, Secrets, ConfigMaps and claims, and it names itself too.
		for _, t := range tasks {
			isNamed := t.isIn(wanted.Namespace) && bytes.Contains(server.JSON, []byte(strconv.Quote(t.Name)))
			t.servesWebhook = t.servesWebhook || isNamed && (t == server || t.APIVersion == "v1")
		}
	}
}

// holdsBack reports whether an object is to be applied only once the webhook is in force, so that the webhook judges it.
func (w *webhook) holdsBack(t *task) bool {
	id := kube.IdentityOf(t.path)
	isGroundwork := slices.Contains([]string{admissionGroup, "apiextensions.k8s.io", "rbac.authorization.k8s.io"}, id.Group)
	if t.servesWebhook || isGroundwork || id.Group == "" && id.Resource == "namespaces" {
		return false
	}
	set, runs := t.podLabels()
	return w.judges(id, t.outline.Metadata.Labels) || runs && w.judges(kube.Identity{Resource: "pods", Namespace: id.Namespace}, set)
}

func (w *webhook) judges(id kube.Identity, set map[string]string) bool {
	selector, err := metav1.LabelSelectorAsSelector(w.ObjectSelector)
	if w.ObjectSelector != nil && err == nil && !selector.Matches(labels.Set(set)) {
		return false
	}
	// A webhook that judges every kind may need any object beside it, so it holds back only those of other namespaces.
	isElsewhere := id.Namespace != "" && id.Namespace != w.ClientConfig.Service.Namespace
	for _, rule := range w.Rules {
		namesGroup, namesResource := slices.Contains(rule.APIGroups, id.Group), slices.Contains(rule.Resources, id.Resource)
		anyResource := slices.Contains(rule.Resources, "*") || slices.Contains(rule.Resources, "*/*")
		if namesGroup && (namesResource || anyResource) || slices.Contains(rule.APIGroups, "*") &&
			(namesResource || anyResource && isElsewhere) {
			return true
		}
	}
	return false
}
