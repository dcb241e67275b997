package contest

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
)

// Series is one contender's values of one measure.
type Series struct {
	Of      string    `json:"of"`
	Measure string    `json:"measure"`
	Median  float64   `json:"median"`
	Values  []float64 `json:"values"`
}

// Results are in the order in which they were first measured.
type Results []*Series

// Find returns an empty series for what has not been measured.
func (r *Results) Find(of, measure string) *Series {
	if i := slices.IndexFunc(*r, func(s *Series) bool { return s.Of == of && s.Measure == measure }); i >= 0 {
		return (*r)[i]
	}
	return &Series{Of: of, Measure: measure}
}

// Median is zero for what has not been measured.
func (r *Results) Median(of, measure string) float64 { return r.Find(of, measure).Median }

// Add records one value.
func (r *Results) Add(of, measure string, value float64) {
	s := r.Find(of, measure)
	if s.Values == nil {
		*r = append(*r, s)
	}
	s.Values = append(s.Values, value)
	sorted := slices.Sorted(slices.Values(s.Values))
	s.Median = (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// Ratio meets its target if it is no larger.
type Ratio struct {
	Name   string  `json:"name"`
	Value  float64 `json:"value"`
	Target float64 `json:"target"`
}

// Report is all that a benchmark has found.
type Report struct {
	Series Results `json:"series"`
	Ratios []Ratio `json:"ratios"`
}

// Compare adds a ratio if both of its sides have been measured.
func (r *Report) Compare(name string, ours, theirs, target float64) {
	if ours > 0 && theirs > 0 {
		r.Ratios = append(r.Ratios, Ratio{name, ours / theirs, target})
	}
}

// PrintSeries writes rows for a tabwriter, but none for the excepted contenders.
func (r *Report) PrintSeries(table io.Writer, except ...string) {
	fmt.Fprintln(table, "CONTENDER\tMEASURE\tMEDIAN\tLEAST\tMOST\tRUNS")
	for _, s := range r.Series {
		if !slices.Contains(except, s.Of) {
			fmt.Fprintf(table, "%s\t%s\t%.2f\t%.2f\t%.2f\t%d\n", s.Of, s.Measure,
				s.Median, slices.Min(s.Values), slices.Max(s.Values), len(s.Values))
		}
	}
}

// PrintRatios writes rows for a tabwriter.
func (r *Report) PrintRatios(table io.Writer) {
	fmt.Fprintln(table, "\nRATIO\tVALUE\tTARGET\tRESULT")
	for _, ratio := range r.Ratios {
		fmt.Fprintf(table, "%s\t%.3f\t%.2f\t%s\n", ratio.Name, ratio.Value, ratio.Target,
			map[bool]string{true: "met", false: "MISSED"}[ratio.Value <= ratio.Target])
	}
}

// Save writes the report as JSON, unless the path is empty.
func (r *Report) Save(path string) error {
	if path == "" {
		return nil
	}
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}
