package engineproxy

import (
	"encoding/json"
	"net/http"
	"net/url"
)

// pruneSystem does in steps what Podman would do to all that it has. Docker's client asks for each step by itself.
func (r router) pruneSystem(c call) error {
	var report struct {
		ContainerPruneReports, NetworkPruneReports, VolumePruneReports json.RawMessage `json:",omitempty"`
		ImagePruneReports                                              []pruned
		ReclaimedSpace                                                 int64
	}
	for _, part := range []struct {
		kind string
		into *json.RawMessage
	}{{"containers", &report.ContainerPruneReports}, {"networks", &report.NetworkPruneReports}, {"volumes", &report.VolumePruneReports}} {
		if part.kind == "volumes" && !c.isSet("volumes") {
			continue
		}
		query, err := r.labelled.narrow(part.kind, url.Values{"filters": c.r.URL.Query()["filters"]})
		if err != nil {
			return err
		}
		*part.into, err = ask[json.RawMessage](c.r.Context(), r.api, http.MethodPost, c.prefix+"/"+part.kind+"/prune", query)
		if err != nil {
			return err
		}
	}
	work, err := r.images.pruneFor(c)
	if err != nil {
		return err
	}
	report.ImagePruneReports, report.ReclaimedSpace = work.pruned()
	return answer(c, report)
}

// diskUsage leaves the totals as they are, since the disk is the whole engine's, and lists only what the socket shows.
func (r router) diskUsage(c call) error {
	known, err := r.images.ledger.read()
	if err != nil {
		return err
	}
	return r.api.pass(c, editing(func(usage object) object {
		for kind, only := range map[string]func([]object) []object{
			"Image": known.only, "Container": r.labelled.own, "Volume": r.labelled.own,
		} {
			setField(usage, kind+"s", only(field[[]object](usage, kind+"s")))
			// This is the form from Docker 29 on.
			if part := field[object](usage, kind+"Usage"); part != nil {
				setField(part, "Items", only(field[[]object](part, "Items")))
				setField(usage, kind+"Usage", part)
			}
		}
		return usage
	}))
}
