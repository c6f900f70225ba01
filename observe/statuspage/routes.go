package statuspage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/routing"
)

const (
	// A table that takes longer to load goes on loading, and shows at a later refresh.
	loadTimeout = 5 * time.Second
	// explainTimeout is short, since others wait for the turn, and the table has had its time.
	explainTimeout = 500 * time.Millisecond
)

// routes has the clusters' tables, and the explanation that the form asked for.
type routes struct {
	Holdings []holding
	Pages    pager
	Route    *route
}

type route struct {
	// Err is why there is no plan.
	Err      error
	Plan     *routing.Plan
	Targets  []routing.Target
	Fates    []fateCount
	Segments []routing.SegmentFate

	TargetPages, SegmentPages pager
}

type fateCount struct {
	Fate  string
	Count int
}

// fates has the most troubling first.
var fates = []routing.Fate{
	routing.FateUnavailable,
	routing.FateSkipped,
	routing.FateOptional,
	routing.FateRouted,
	routing.FatePruned,
}

func newRoutes(q query, clusters []*clusterView) *routes {
	r := &routes{}
	r.Holdings, r.Pages = paginate(q, "tables", holdingsOf(clusters, q.matcher("name")))
	return r
}

// A question is a request to explain, or why there is none.
type question struct {
	request routing.Request
	err     error
}

// ask reads the form, and waits for the router to have its table.
func ask(ctx context.Context, q query, router routing.Router) *question {
	req, err := requestOf(q)
	if err != nil {
		return &question{err: err}
	}
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	description := req
	description.DescribeOnly = true
	// Explaining finds any other fault again, and has more to say about it.
	if _, err := router.Route(ctx, description); err != nil && ctx.Err() != nil {
		return &question{err: err}
	}
	return &question{request: req}
}

func (asked *question) explain(ctx context.Context, q query, router routing.Router) *route {
	if asked.err != nil {
		return &route{Err: asked.err}
	}
	ctx, cancel := context.WithTimeout(ctx, explainTimeout)
	defer cancel()
	explanation, err := router.Explain(ctx, asked.request)
	if err != nil {
		return &route{Err: err}
	}
	r := &route{Err: explanation.Refusal, Plan: explanation.Plan}
	if r.Plan != nil {
		r.Targets, r.TargetPages = paginate(q, "targets", slices.Collect(r.Plan.Targets.All()))
	}
	var shown []fateCount
	total := 0
	for _, fate := range fates {
		counted := fateCount{Fate: string(fate), Count: explanation.Count(fate)}
		if counted.Count > 0 {
			r.Fates = append(r.Fates, counted)
		}
		if q.allows("fate", counted.Fate) {
			shown = append(shown, counted)
			total += counted.Count
		}
	}
	r.SegmentPages = newPager(q, "segments", total)
	r.Segments = pageOfSegments(explanation, shown, r.SegmentPages.First-1)
	return r
}

// pageOfSegments returns a page of the segments of some fates, after skipping so many.
func pageOfSegments(e *routing.Explanation, shown []fateCount, skip int) []routing.SegmentFate {
	var page []routing.SegmentFate
	for _, counted := range shown {
		for segment := range e.WithFate(routing.Fate(counted.Fate), skip) {
			page = append(page, segment)
			if len(page) == pageSize {
				return page
			}
		}
		skip = max(skip-counted.Count, 0)
	}
	return page
}

func requestOf(q query) (routing.Request, error) {
	id, err := strconv.ParseUint(cmp.Or(q.typed("id"), "0"), 10, 64)
	if err != nil {
		return routing.Request{}, fmt.Errorf("the request id %q is not a whole number", q.typed("id"))
	}
	req := routing.Request{
		ID:       id,
		Table:    q.typed("table"),
		State:    q.typed("state"),
		Columns:  q.list("columns"),
		Strict:   q.Has("strict"),
		Federate: routing.Off,

		OmitSegments: true,
	}
	if q.Has("federate") {
		req.Federate = routing.On
	}
	for _, text := range q.list("require") {
		need, err := capability.Parse(text)
		if err != nil {
			return req, err
		}
		req.Require = append(req.Require, need)
	}
	req.Filter, err = filterOf(q)
	return req, err
}

// filterOf takes the values of one column as alternatives, as the command does.
func filterOf(q query) (routing.Filter, error) {
	var all []routing.Filter
	if from := q.typed("from"); from != "" {
		all = append(all, routing.AtLeast(routing.TimeColumn, from))
	}
	if to := q.typed("to"); to != "" {
		all = append(all, routing.AtMost(routing.TimeColumn, to))
	}
	values := map[string][]string{}
	for _, text := range q.list("eq") {
		column, value, ok := strings.Cut(text, "=")
		column = strings.TrimSpace(column)
		if !ok || column == "" {
			return routing.Filter{}, fmt.Errorf("the condition %q is not COLUMN=VALUE", text)
		}
		values[column] = append(values[column], strings.TrimSpace(value))
	}
	for _, column := range slices.Sorted(maps.Keys(values)) {
		all = append(all, routing.In(column, values[column]...))
	}
	return routing.And(all...), nil
}
