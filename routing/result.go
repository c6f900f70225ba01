package routing

import (
	"cmp"
	"fmt"
	"slices"
)

// A Result is what [Scatter] gathered. Its coverage names all that is missing,
// whether the plan left it out or no server answered for it.
type Result[R any] struct {
	// Answers cover disjoint segments, and are sorted like a plan's targets.
	Answers []Answer[R] `json:"answers"`
	// Failures has the calls that failed, even if a retry made up for them.
	Failures []Failure `json:"failures,omitempty"`
	Coverage
}

// An Answer is one call's value. Its target has just the segments that the value
// covers.
type Answer[R any] struct {
	Target Target `json:"target"`
	Value  R      `json:"value"`
}

// A Failure is one call's error.
type Failure struct {
	Target Target
	Err    error
}

// SegmentsMissing is the error that a target's function returns, beside a value
// that covers all the other segments, when the server lacks some. Scatter keeps
// the value and asks other replicas for those named. It is not held against the
// server.
func SegmentsMissing(names ...string) error { return &missingError{segments: NewSegments(names...)} }

type missingError struct{ segments Segments }

func (e *missingError) Error() string {
	if e.segments.Len() == 1 {
		return "the server lacks segment " + e.segments.At(0)
	}
	return fmt.Sprintf("the server lacks %d segments", e.segments.Len())
}

// Abort marks an error as the query's fault and not the server's. [Scatter] and
// [Call] then retry nothing, eject nobody, and return the error.
func Abort(err error) error { return &abortError{err: err} }

type abortError struct{ err error }

func (e *abortError) Error() string { return fmt.Sprint(e.err) }
func (e *abortError) Unwrap() error { return e.err }

// mergeResults joins the results of different clusters.
func mergeResults[R any](parts []*Result[R]) *Result[R] {
	// A copy that the plan lists as idle may since have been asked, and then has two
	// statuses. The part that failed over to it has more clusters, and so comes
	// first here, which makes its status the one that sort keeps.
	slices.SortStableFunc(parts, func(a, b *Result[R]) int { return cmp.Compare(len(b.Clusters), len(a.Clusters)) })
	result := &Result[R]{}
	for _, part := range parts {
		result.Answers = append(result.Answers, part.Answers...)
		result.Failures = append(result.Failures, part.Failures...)
		result.add(&part.Coverage)
	}
	result.sort()
	// A copy that stayed idle stood by for a cluster that may itself have been replaced.
	for i, idle := range result.Clusters {
		j := slices.IndexFunc(result.Clusters, func(s ClusterStatus) bool { return s.Name == idle.ReplacedBy })
		if j >= 0 && result.Clusters[j].ReplacedBy != "" {
			result.Clusters[i].ReplacedBy = result.Clusters[j].ReplacedBy
		}
	}
	slices.SortStableFunc(result.Answers, func(a, b Answer[R]) int { return compareTargets(a.Target, b.Target) })
	slices.SortStableFunc(result.Failures, func(a, b Failure) int { return compareTargets(a.Target, b.Target) })
	return result
}

// betterThan reports whether a copy's result lacks less than a partial one.
func (r *Result[R]) betterThan(other *Result[R]) bool {
	switch {
	case !r.Partial():
		return true
	case len(r.Answers) == 0, len(other.Answers) == 0:
		return len(r.Answers) > 0
	case len(r.Disabled) != len(other.Disabled):
		return len(r.Disabled) < len(other.Disabled)
	default:
		return len(r.Unavailable) < len(other.Unavailable)
	}
}

// verdict returns an error if the result lacks what the plan cannot do without.
func (r *Result[R]) verdict(plan *Plan) error {
	if plan.strict {
		return r.Check()
	}
	noServerAnswered := len(r.Answers) == 0 && plan.Targets.Len() > 0
	noClusterAnswered := !slices.ContainsFunc(r.Clusters, ClusterStatus.answered)
	for _, status := range r.Clusters {
		if !status.missing() {
			continue
		}
		if noServerAnswered || noClusterAnswered || plan.member(status.Name).Required {
			return status.unavailable()
		}
	}
	return nil
}
