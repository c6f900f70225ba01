//go:build interop

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// samples holds each key's measurements.
type samples map[string][]float64

// record keeps a measurement, unless its round is below zero and so a warm-up.
func (s samples) record(round int, key string, value float64) {
	if round >= 0 {
		s[key] = append(s[key], value)
	}
}

func (s samples) quantile(key string, q float64) float64 {
	if len(s[key]) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(s[key]))
	at := q * float64(len(sorted)-1)
	below, above := sorted[int(at)], sorted[int(math.Ceil(at))]
	return below + (above-below)*(at-math.Floor(at))
}

func (s samples) median(key string) float64 { return s.quantile(key, 0.5) }

func (s samples) describe(key string) string {
	if len(s[key]) == 0 {
		return ""
	}
	low, high := rounded(s.quantile(key, 0.25)), rounded(s.quantile(key, 0.75))
	return fmt.Sprintf("%v (%v to %v; %d)", rounded(s.median(key)), low, high, len(s[key]))
}

func rounded(value float64) float64 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 4, 64), 64)
	return short
}

func millisSince(start time.Time) float64 { return time.Since(start).Seconds() * 1000 }

// verdict says how a row stands against each target that was measured.
func (r row) verdict(strand, java samples) string {
	if len(strand[r.key]) == 0 {
		return ""
	}
	text := ""
	judge := func(met bool, format string, args ...any) {
		outcome := "MISSED"
		if met {
			outcome = "met"
		}
		text += fmt.Sprintf(format, args...) + ": " + outcome + "  "
	}
	ours := strand.median(r.key)
	if ratio := java.median(r.key) / ours; r.overJava > 0 && !math.IsNaN(ratio) {
		judge(ratio >= r.overJava, "%v× Java, want %v×", rounded(ratio), r.overJava)
	}
	if r.inEvery {
		ours = strand.quantile(r.key, 1)
		text += fmt.Sprintf("worst %v, ", rounded(ours))
	}
	if ratio := ours / strand.median(r.base); !math.IsNaN(ratio) {
		judge(ratio <= r.atMost, "%v× %s, at most %v×", rounded(ratio), r.base, r.atMost)
	} else if r.base == "" && r.atMost > 0 {
		judge(ours <= r.atMost, "at most %v", r.atMost)
	}
	return text
}

func (b *bench) report(w io.Writer) error {
	strand, java := b.strand, b.java
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "median (quartiles; samples)\tStrand\tJava Helix %s, Pinot 1.5.1\ttarget\n", helixVersion)
	medians := map[string]map[string]float64{}
	for _, r := range slices.Concat(rows, placementRows()) {
		if len(strand[r.key])+len(java[r.key]) == 0 {
			continue
		}
		theirs := java.describe(r.key)
		if limit, passed := b.javaOver[r.key]; passed {
			theirs = strings.TrimSpace(fmt.Sprintf("over %v s %s", limit.Seconds(), theirs))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", r.key, strand.describe(r.key), theirs, r.verdict(strand, java))
		medians[r.key] = map[string]float64{}
		if len(strand[r.key]) > 0 {
			medians[r.key]["strand"] = rounded(strand.median(r.key))
		}
		if len(java[r.key]) > 0 {
			medians[r.key]["java"] = rounded(java.median(r.key))
		}
	}
	for _, name := range b.unfinished {
		fmt.Fprintf(table, "%s\t\t\tnot finished in its time: MISSED\n", name)
	}
	for _, name := range b.failed {
		fmt.Fprintf(table, "%s\t\t\tFAILED\n", name)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(medians)
}
