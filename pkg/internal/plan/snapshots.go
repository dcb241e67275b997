package plan

import (
	"devk/pkg/driver"
	"devk/pkg/internal/report/reason"
)

// ForSave plans the saving of a snapshot.
func ForSave(goal Goal, seen Observations, name string) (Plan, error) {
	return onAllNodes(goal, seen, SaveSnapshot{name}, goal.Wanted.EnabledAddons(), AwaitWorkloads{name})
}

// ForRestore plans the return to a snapshot that had some addons.
func ForRestore(goal Goal, seen Observations, name string, addons []string) (Plan, error) {
	return onAllNodes(goal, seen, RestoreSnapshot{name}, addons, AwaitWorkloads{name})
}

// ForReset plans the return to a cluster that has just started.
func ForReset(goal Goal, seen Observations) (Plan, error) {
	return onAllNodes(goal, seen, Reset{}, goal.Wanted.EnabledAddons())
}

// onAllNodes plans an action that needs every node to run, and wakes none. The last actions follow once the cluster is usable.
func onAllNodes(goal Goal, seen Observations, action Action, addons []string, last ...Action) (Plan, error) {
	saved := goal.Saved
	start := []string{"command", "devk start -p " + saved.Name}
	for _, node := range saved.Nodes {
		switch machine := seen.Machines[node.Name]; {
		// A reset that was cut short may have left Kubernetes to be set up again, which another reset does.
		case !saved.Bootstrapped && action != Action(Reset{}) || !node.Joined || node.Leaving():
			return Plan{}, reason.NotRunning.New("The cluster {name} has a start to finish", "name", saved.Name).WithFix("Run: {command}", start...)
		case machine.Unreachable != nil:
			return Plan{}, machine.Unreachable
		case machine.Status.State == driver.Missing:
			return Plan{}, reason.NotFound.New("The node {name} does not exist", "name", node.Name).WithFix("Run: {command}", start...)
		case machine.Status.State != driver.Running:
			return Plan{}, reason.NotRunning.New("The node {name} is not running", "name", node.Name).WithFix("Run: {command}", start...)
		}
	}
	p, err := decide(goal, seen)
	if err != nil {
		return Plan{}, err
	}
	p.addons = addons
	p.prepareNodes()
	p.then(action)
	p.then(p.bringUp(p.Members, true))
	p.then(last...)
	return p.Plan, nil
}
