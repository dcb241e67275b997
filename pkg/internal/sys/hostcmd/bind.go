package hostcmd

import (
	"encoding/csv"
	"strings"
)

// BindFlag makes the --mount flag of Docker and Podman, whose value is a line of CSV.
func BindFlag(source, target string, readOnly bool) string {
	fields := []string{"type=bind", "source=" + source, "target=" + target}
	if readOnly {
		fields = append(fields, "readonly")
	}
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{fields})
	return "--mount=" + strings.TrimSuffix(line.String(), "\n")
}
