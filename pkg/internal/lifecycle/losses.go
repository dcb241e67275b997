package lifecycle

import (
	"context"
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"devk/pkg/driver"
	"devk/pkg/internal/addons"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/pki"
	"devk/pkg/internal/ready"
	"devk/pkg/internal/reason"
	"devk/pkg/internal/shell"
	"devk/pkg/internal/snapshot"
)

// withConsent returns the start once the user has agreed to lose what it would destroy. Only a cluster
// that runs can say what its nodes hold, so one that is stopped is first started with the nodes that it has.
func (s *start) withConsent(ctx context.Context) (*start, error) {
	if !s.mayLoseData() {
		return s, nil
	}
	client := s.runningClient(ctx)
	if client == nil && !s.consent.all && len(s.where(s.losesNode)) > 0 {
		waking := s.request
		waking.Nodes, waking.Values, waking.Wait, waking.withoutAddons = nil, maps.Clone(waking.Values), []ready.Condition{ready.APIServer}, true
		for _, name := range []string{"nodes", "ha", "kubernetes-version", "addons"} {
			delete(waking.Values, name)
		}
		woken, err := s.Env.start(ctx, s.Profile.Name, waking)
		if woken != nil {
			err = woken.revertAfter(ctx, err)
		}
		if err != nil {
			return nil, err
		}
		if s, err = s.Env.plan(ctx, s.Profile.Name, s.request); err != nil {
			return nil, err
		}
		client = s.runningClient(ctx)
	}
	// askAgain catches whatever cannot be seen yet.
	if client == nil {
		return s, nil
	}
	losses, err := s.losses(ctx, client)
	if err != nil {
		return nil, err
	}
	return s, s.consent.obtain(ctx, s.Env, losses)
}

// askAgain comes just before anything is removed, for data that is new or that a stopped cluster could not tell of.
func (s *start) askAgain(ctx context.Context) error {
	losses := s.consent.refused
	if s.mayLoseData() && !s.consent.all {
		client, err := s.client(s.lead())
		if err != nil {
			return err
		}
		more, err := s.losses(ctx, client)
		if err != nil {
			return err
		}
		losses = slices.Compact(slices.Sorted(slices.Values(slices.Concat(losses, more))))
	}
	s.consent.final = true
	return s.consent.obtain(ctx, s.Env, losses)
}

// unlessAskedLater lets a start go on without an addon's change, until askAgain has had its turn.
func (s *start) unlessAskedLater(err error) error {
	if reason.NeedsConsent.Is(err) && !s.consent.final {
		return nil
	}
	return err
}

func (s *start) describeLosses(ctx context.Context) error {
	if !s.mayLoseData() {
		return nil
	}
	client := s.runningClient(ctx)
	if client == nil {
		s.Env.Report.Info("The cluster is not running, so devk cannot tell yet whether data would go")
		return nil
	}
	losses, err := s.losses(ctx, client)
	for _, loss := range losses {
		s.Env.Report.Info("Would delete {data}, given consent or --delete-data", "data", loss)
	}
	return err
}

// losesNode is false for a host that is given up, since nothing on it is touched.
func (s *start) losesNode(m *member) bool {
	return m.Leaving() && m.unreachable == nil && (m.Joined || m.Core())
}

// changingFolders are the user's addons whose manifests this start applies.
func (s *start) changingFolders() []addons.Addon {
	return slices.DeleteFunc(s.wantedAddons(), func(addon addons.Addon) bool {
		return !addon.IsFolder() || s.request.KeepSettings || s.request.withoutAddons || addon.Check() != nil
	})
}

// mayLoseData is false for the commands that name what they remove.
func (s *start) mayLoseData() bool {
	return s.hasRun && !s.request.KeepSettings && len(s.where(s.losesNode))+len(s.changingFolders()) > 0
}

// runningClient is nil unless an API server answers.
func (s *start) runningClient(ctx context.Context) *kube.Client {
	keys, err := pki.Load(s.Dir())
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, s.host.Stretch(answerTimeout))
	defer cancel()
	for _, m := range s.where(func(m *member) bool { return m.ControlPlane && m.status.State == driver.Running }) {
		if client, err := kube.New(m.status.APIAddress, keys); err == nil && client.Check(ctx, "/api/v1/namespaces/kube-system") == nil {
			return client
		}
	}
	return nil
}

// losses lists the data of the nodes and objects that have left a file or a folder.
func (s *start) losses(ctx context.Context, client *kube.Client) (losses []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.waitTimeout())
	defer cancel()
	for _, m := range s.where(s.losesNode) {
		held, err := s.heldBy(ctx, client, m)
		if err != nil {
			return nil, reason.NodeRemoval.New("Could not find out what data {name} holds", "name", m.Name).Because(err).
				WithFix("Put the cause right and run the command again, or remove the node with: devk node delete {name}", "name", m.Name)
		}
		for _, data := range held {
			losses = append(losses, data+" on the node "+m.Name)
		}
	}
	for _, addon := range s.changingFolders() {
		held, err := addons.Installer{Client: client}.Losses(ctx, addon, true)
		if err != nil {
			return nil, addonFailure(addon, err)
		}
		losses = append(losses, named(held)...)
	}
	return losses, nil
}

func (s *start) heldBy(ctx context.Context, client *kube.Client, m *member) (held []string, err error) {
	stored, err := client.StoredOn(ctx, m.Name)
	if err != nil {
		return nil, err
	}
	// A folder of this computer's outlives the node.
	stored = slices.DeleteFunc(stored, func(data kube.Stored) bool {
		return !data.Certain && slices.ContainsFunc(s.Profile.Mounts, func(mount driver.Mount) bool { return strings.HasPrefix(data.Path+"/", mount.Node+"/") })
	})
	filled, err := s.filledFolders(ctx, m, stored)
	if err != nil {
		return nil, err
	}
	for _, data := range stored {
		if data.Certain || filled == nil || filled[data.Path] {
			held = append(held, "the data of "+data.Holder.String())
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(filled)) {
		if !slices.ContainsFunc(stored, func(data kube.Stored) bool { return data.Path == folder }) {
			held = append(held, folder)
		}
	}
	// A snapshot that cannot be read may still be mended, so it counts.
	for _, name := range s.Snapshots().Names() {
		if info, err := s.Snapshots().Info(name); err != nil || info.Nodes[m.Name] != "" {
			held = append(held, "the part of the snapshot "+name)
		}
	}
	return held, nil
}

const filledScript = `shopt -s nullglob
for folder in "${folders[@]}" ` + snapshot.Volumes + `/* /var/lib/devk/registry; do
	[ ! -e "$folder" ] || [ -z "$(find -H "$folder" -type f -print -quit)" ] || echo "$folder"
done`

// filledFolders finds which folders have a file in them, among those of stored and of devk's addons. It is nil for a node that is not running.
func (s *start) filledFolders(ctx context.Context, m *member, stored []kube.Stored) (filled map[string]bool, err error) {
	if m.status.State != driver.Running {
		return nil, nil
	}
	var folders []string
	for _, data := range stored {
		folders = append(folders, data.Path)
	}
	filled = map[string]bool{}
	return filled, s.connected(ctx, s.Machine(*m.Node), func(runner driver.Runner) error {
		output, err := shell.Output(ctx, runner, "folders=("+shellescape.QuoteCommand(folders)+")\n"+filledScript)
		for folder := range strings.Lines(output) {
			filled[strings.TrimSuffix(folder, "\n")] = true
		}
		return err
	})
}
