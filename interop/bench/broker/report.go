//go:build interop

package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// samples holds each key's measurements.
type samples map[string][]float64

func (s samples) add(key string, values ...float64) { s[key] = append(s[key], values...) }

// A figure is a percentile of one key's samples.
type figure struct {
	title      string
	key        string
	percentile int
	target     float64 // How many times less than Java's. Zero is no target.
}

var figures = []figure{
	{"CPU for count(*), us", "count_cpu_us", 50, 5},
	{"CPU for 10,000 groups, us", "groups_cpu_us", 50, 3},
	{"CPU for 10,000 sorted rows, us", "sorted_cpu_us", 50, 3},
	{"Median of count(*), us", "count_latency_us", 50, 2},
	{"99th percentile of count(*), us", "count_latency_us", 99, 2},
	{"Median of 10,000 groups, us", "groups_latency_us", 50, 0},
	{"Median of 10,000 sorted rows, us", "sorted_latency_us", 50, 0},
	{"Resident memory after the run, MiB", "resident_mib", 50, 10},
	{"Start to first answer, ms", "first_answer_ms", 50, 20},
}

func (f figure) of(s samples) float64 {
	sorted := slices.Sorted(slices.Values(s[f.key]))
	return sorted[len(sorted)*f.percentile/100]
}

func (f figure) verdict(ratio float64) string {
	switch {
	case f.target == 0:
		return ""
	case ratio >= f.target:
		return fmt.Sprintf("%v×: met", f.target)
	}
	return fmt.Sprintf("%v×: MISSED", f.target)
}

func report(w io.Writer, ours, theirs samples) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tStrand\tPinot 1.5.1\tless by\ttarget")
	for _, f := range figures {
		switch {
		case len(ours[f.key]) == 0:
		case len(theirs[f.key]) == 0:
			fmt.Fprintf(table, "%s\t%.0f\t\t\t\n", f.title, f.of(ours))
		default:
			strand, java := f.of(ours), f.of(theirs)
			ratio := java / strand
			fmt.Fprintf(table, "%s\t%.0f\t%.0f\t%.1f×\t%s\n", f.title, strand, java, ratio, f.verdict(ratio))
		}
	}
	return table.Flush()
}
