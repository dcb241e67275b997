package lifecycle

import (
	"maps"

	"devk/pkg/internal/drivers"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/reason"
)

// draft applies a request to the saved profile, or to a new one, and checks all
// that can be checked without the driver. saved is nil for a new profile.
func (e Env) draft(name string, request StartRequest) (draft, saved *profile.Profile, err error) {
	if err := profile.CheckName(name); err != nil {
		return nil, nil, err
	}
	if request.WaitTimeout < 0 {
		return nil, nil, reason.Usage.New("--wait-timeout is negative").WithFix("Pass a time such as 90s or 10m.")
	}
	values := profile.Values{}
	saved, err = e.Profiles.Load(name)
	switch {
	case reason.NotFound.Is(err):
		draft = &profile.Profile{Name: name, Owner: e.Profiles.Owner(), Spec: profile.DefaultSpec()}
		maps.Copy(values, request.Defaults)
	case err != nil:
		return nil, nil, err
	default:
		if draft = saved.Clone(); request.revert && saved.Working != nil {
			draft.SetTuning(*saved.Working)
			draft.Working = nil
		}
	}
	values.Override(request.Values)

	if draft.Spec, err = draft.With(values); err != nil {
		return nil, nil, err
	}
	if err := applyDriver(draft, values); err != nil {
		return nil, nil, err
	}
	if saved != nil && saved.Driver != draft.Driver {
		return nil, nil, reason.DriverMismatch.New("The cluster {name} was created with {saved}, not {wanted}", "name", name, "saved", saved.Driver, "wanted", draft.Driver)
	}
	return draft, saved, applyNodes(draft, request, values)
}

func applyNodes(draft *profile.Profile, request StartRequest, values profile.Values) (err error) {
	specs := draft.Specs()
	if request.Nodes != nil {
		if specs, err = request.Nodes(draft); err != nil {
			return err
		}
	} else if len(specs) == 0 {
		specs = []profile.NodeSpec{{Name: draft.Name, ControlPlane: true, Etcd: true, Worker: true}}
	}
	return draft.SetNodes(draft.Sized(specs, values))
}

// applyDriver takes the driver's name and the values of all drivers' options.
func applyDriver(draft *profile.Profile, values profile.Values) error {
	if name, _ := values.Last("driver"); name != "" {
		entry, err := drivers.Find(name)
		if err != nil {
			return err
		}
		draft.Driver = entry.Name
	}
	options := map[string]string{}
	maps.Copy(options, draft.DriverOptions)
	for _, option := range drivers.Options() {
		value, given := values.Last(option.Name)
		if !given {
			continue
		}
		parsed, err := option.Parse(value)
		if err != nil {
			return profile.Invalid(option.Name, err)
		}
		options[option.Name] = parsed
	}
	draft.DriverOptions = options
	return nil
}

// checkChange refuses settings that differ from those that a cluster was made with, and cannot change.
func checkChange(draft, saved *profile.Profile, entry drivers.Entry) error {
	for _, option := range entry.Options {
		if option.Fixed && option.Value(draft.DriverOptions) != option.Value(saved.DriverOptions) {
			return profile.CannotChange(option.Name)
		}
	}
	return draft.CheckChange(saved.Spec)
}
