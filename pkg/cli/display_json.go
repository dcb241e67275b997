package cli

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"strconv"
	"time"

	"devk/pkg/internal/report/event"
	"devk/pkg/internal/report/reason"
)

// cloudEvent has the envelope of minikube's JSON output, and its types with
// devk's name in them. As there, every value in Data is a string.
type cloudEvent struct {
	SpecVersion string            `json:"specversion"`
	ID          string            `json:"id"`
	Source      string            `json:"source"`
	Type        string            `json:"type"`
	Time        time.Time         `json:"time"`
	ContentType string            `json:"datacontenttype"`
	Data        map[string]string `json:"data"`
}

// jsonDisplay writes one event a line, always in English.
type jsonDisplay struct {
	lines *json.Encoder
}

func newJSONDisplay(out io.Writer) jsonDisplay { return jsonDisplay{lines: json.NewEncoder(out)} }

func (d jsonDisplay) show(e event.Event) {
	switch e.Kind {
	case event.Info:
		d.write("info", map[string]string{"message": e.Message.String()})
	case event.Warning:
		d.write("warning", problemData(e.Problem))
	case event.StepBegan:
		d.write("step", map[string]string{"name": e.Name, "message": e.Message.String()})
	case event.StepEnded:
		d.write("step.done", map[string]string{
			"name": e.Name, "message": e.Message.String(), "failed": strconv.FormatBool(e.Failed),
			"duration": strconv.FormatFloat(e.Duration.Seconds(), 'f', 3, 64),
		})
	case event.Progress:
		data := map[string]string{"artifact": e.Name, "bytes": strconv.FormatInt(e.Done, 10)}
		if e.Total > 0 && !e.Failed {
			data["progress"] = strconv.FormatFloat(float64(e.Done)/float64(e.Total), 'f', 3, 64)
		}
		d.write("download.progress", data)
	}
}

func (d jsonDisplay) failure(problem *reason.Error) {
	data := problemData(problem)
	data["exitcode"] = strconv.Itoa(problem.ExitCode())
	d.write("error", data)
}

func problemData(problem *reason.Error) map[string]string {
	return map[string]string{"name": string(problem.ID), "message": problem.Error(), "advice": problem.Fix().String()}
}

func (d jsonDisplay) write(kind string, data map[string]string) {
	// A reader that has gone is no reason to stop.
	_ = d.lines.Encode(cloudEvent{"1.0", rand.Text(), "devk", "io.k8s.sigs.devk." + kind, time.Now().UTC(), "application/json", data})
}
