package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/examples/internal/broker"
	"github.com/strand/strand/routing"
)

const (
	shownRows  = 8
	shownWidth = 40
)

func printAnswer(out io.Writer, req broker.Request, a *broker.Answer) {
	var parts []string
	for _, c := range a.Clusters {
		if c.Status == routing.StatusUnavailable {
			parts = append(parts, c.Name+" is unavailable")
		} else {
			parts = append(parts, fmt.Sprintf("%d lines from %s", c.Matched, c.Name))
		}
	}
	verdict := "Whole"
	if a.Partial {
		verdict = "PARTIAL"
	}
	fmt.Fprintf(out, "   %s: %s.\n", verdict, strings.Join(parts, ", "))
	if len(a.Missing) > 0 {
		var names []string
		for _, m := range a.Missing {
			names = append(names, m.Cluster+"/"+cmp.Or(m.Segment, m.Table))
		}
		fmt.Fprintf(out, "   Missing: %s.\n", strings.Join(names, ", "))
	}
	if len(a.Workers) > 0 {
		fmt.Fprintf(out, "   Shuffled between %s.\n", strings.Join(a.Workers, ", "))
	}

	header := []string{strings.ToUpper(req.GroupBy), "LINES"}
	if req.Distinct != "" {
		header = append(header, "DISTINCT "+strings.ToUpper(req.Distinct)+"S")
	}
	var rows [][]string
	for _, r := range a.Rows {
		row := []string{cmp.Or(r.Key, "(none)"), strconv.Itoa(r.Count)}
		if req.Distinct != "" {
			row = append(row, strconv.Itoa(r.Distinct))
		}
		rows = append(rows, row)
	}
	printTable(out, header, rows)
}

func printRefusal(out io.Writer, unmet *capability.UnmetError) {
	fmt.Fprintf(out, "   Refused before any server was asked: the query needs %v.\n", unmet.Need)
	var rows [][]string
	for _, m := range unmet.Blockers {
		rows = append(rows, []string{m.Cluster, m.Instance, m.Version, strconv.Itoa(m.Revision)})
	}
	printTable(out, []string{"CLUSTER", "SERVER", "BUILD", "REVISION"}, rows)
}

func printTable(out io.Writer, header []string, rows [][]string) {
	fmt.Fprintln(out)
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, row := range append([][]string{header}, rows[:min(len(rows), shownRows)]...) {
		for _, cell := range row {
			if utf8.RuneCountInString(cell) > shownWidth {
				cell = fmt.Sprintf("%.*s…", shownWidth-1, cell)
			}
			fmt.Fprint(w, "\t", printable(cell))
		}
		fmt.Fprintln(w)
	}
	w.Flush()
	if more := len(rows) - shownRows; more > 0 {
		fmt.Fprintf(out, "   and %d more, checked too\n", more)
	}
}

func printError(out io.Writer, err error) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintln(out, "federation:", printable(line))
	}
}

// printable quotes text that could move the cursor or reorder the line.
func printable(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}
