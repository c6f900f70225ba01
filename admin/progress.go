package admin

import (
	"fmt"
	"slices"
	"strings"
)

// Progress is how far a cluster, or some resources, are from having converged.
type Progress struct {
	// Converged is how many of Partitions have no problem.
	Converged, Partitions int
	// Problems is sorted by resource and partition.
	Problems []Problem
	// Awaiting holds the partitions that wait for a holder of their data. Each is
	// among the problems too.
	Awaiting []Awaiting
	// Shortages holds the replicas that do not fit, by resource and partition. Their partitions
	// are among the problems too. Under Java's controller it is empty.
	Shortages []Shortage
	// Hindrance, if not empty, says why no controller is working on the problems.
	Hindrance string
}

// A Problem is one thing that has not converged. Its Instance is empty if it
// concerns a whole partition, and its Partition if a whole resource.
type Problem struct {
	Replica
	// State is the replica's, if it has one.
	State string
	// Reason completes a sentence, as in "is OFFLINE, and should be MASTER".
	Reason string
}

// add notes a problem of a whole resource, or of an instance within one.
func (p *Progress) add(subject Replica, reason string) {
	p.Problems = append(p.Problems, Problem{Replica: subject, Reason: reason})
}

// Done reports whether all has converged.
func (p Progress) Done() bool { return len(p.Problems) == 0 }

// Resources returns the sorted resources that have not converged.
func (p Progress) Resources() []string {
	var names []string
	for _, problem := range p.Problems {
		names = append(names, problem.Resource)
	}
	return slices.Compact(names)
}

// String gives the counts and the first few problems, on one line.
func (p Progress) String() string {
	text := fmt.Sprintf("%d of %d partitions have converged", p.Converged, p.Partitions)
	if p.Done() {
		return text
	}
	if p.Hindrance != "" {
		text += ", and " + p.Hindrance
	}
	return text + ": " + firstFew(p.Problems)
}

// String describes the problem, with its names quoted.
func (p Problem) String() string {
	subject := fmt.Sprintf("resource %q", p.Resource)
	if p.Partition != "" {
		subject = fmt.Sprintf("%q of %q", p.Partition, p.Resource)
	}
	if p.Instance != "" {
		subject += fmt.Sprintf(" on %q", p.Instance)
	}
	return subject + " " + p.Reason
}

func firstFew[T fmt.Stringer](items []T) string {
	const shown = 5
	var texts []string
	for _, item := range items[:min(len(items), shown)] {
		texts = append(texts, item.String())
	}
	if len(items) > shown {
		texts = append(texts, fmt.Sprintf("and %d more", len(items)-shown))
	}
	return strings.Join(texts, "; ")
}

// A NotConvergedError reports a wait that ended early, and what had not converged
// by then. It wraps the context's error.
type NotConvergedError struct {
	Progress Progress
	cause    error
}

func (e *NotConvergedError) Error() string {
	return fmt.Sprintf("not converged (%v): %s", e.cause, e.Progress)
}

func (e *NotConvergedError) Unwrap() error { return e.cause }
