package statuspage

import (
	"cmp"
	"maps"
	"net/url"
	"strconv"
	"strings"
)

const pageSize = 50

// A query is all of the page's state. Links are queries alone, which a browser
// resolves against whatever path the page has.
type query struct{ url.Values }

// explanationView is the view "routing" once it is asked about a table.
const explanationView = "routing with a table"

// views has the keys that each view reads, beside "view" and "cluster".
var views = map[string][]string{
	"overview": {"name", "problems", "resources", "instances", "capacity"},
	"grid":     {"resource", "partition", "instance", "state", "differ", "page"},
	"upgrade":  {"name", "page"},
	"routing":  {"name", "tables"},
	explanationView: {
		"name", "tables", "table", "from", "to", "eq", "require", "columns", "state", "id", "federate", "strict",
		"fate", "targets", "segments",
	},
}

// queryOf keeps only what has a bearing on a request's view. A page repeats its query in many
// links, the grid in one for each instance, and would otherwise be many times its request's size.
func queryOf(sent url.Values) query {
	all := query{Values: sent}
	q := query{Values: url.Values{}}
	for _, key := range append([]string{"view", "cluster"}, views[all.view()]...) {
		if !all.Has(key) {
			continue
		}
		switch key {
		case "differ", "federate", "strict":
			q.Set(key, "on")
		case "cluster", "resource": // These are chosen, not typed.
			q.Set(key, all.Get(key))
		default:
			q.Set(key, all.typed(key))
		}
	}
	return q
}

// view returns a key of [views], unless the query names no view that there is.
func (q query) view() string {
	view := cmp.Or(q.typed("view"), "overview")
	if view == "routing" && q.typed("table") != "" {
		return explanationView
	}
	return view
}

// With returns a link to the same page with some keys set, each followed by its
// value. An empty value removes its key.
func (q query) With(pairs ...string) string {
	values := url.Values{}
	maps.Copy(values, q.Values)
	for i := 0; i+1 < len(pairs); i += 2 {
		values.Set(pairs[i], pairs[i+1])
	}
	maps.DeleteFunc(values, func(key string, _ []string) bool { return values.Get(key) == "" })
	return "?" + values.Encode()
}

func link(pairs ...string) string { return query{}.With(pairs...) }

// typed returns what someone typed in a field.
func (q query) typed(key string) string { return strings.TrimSpace(q.Get(key)) }

// list returns a field's items, which commas separate.
func (q query) list(key string) []string {
	var items []string
	for item := range strings.SplitSeq(q.Get(key), ",") {
		if trimmed := strings.TrimSpace(item); trimmed != "" {
			items = append(items, trimmed)
		}
	}
	return items
}

// allows reports whether a key has chosen a value, or has chosen nothing.
func (q query) allows(key, value string) bool { return q.Get(key) == "" || q.Get(key) == value }

// matcher returns a test for names that contain a field's text, in any case.
func (q query) matcher(key string) func(string) bool {
	text := strings.ToLower(q.typed(key))
	return func(name string) bool { return text == "" || strings.Contains(strings.ToLower(name), text) }
}

// A pager says which part of a list is shown. First and Last count from 1.
type pager struct {
	First, Last, Total         int
	Start, Previous, Next, End string
}

// paginate returns the page of items that a key of the query asks for.
func paginate[T any](q query, key string, items []T) ([]T, pager) {
	p := newPager(q, key, len(items))
	return items[p.First-1 : p.Last], p
}

// newPager chooses the page that a key of the query asks for, or the nearest that there is.
func newPager(q query, key string, total int) pager {
	pages := max((total+pageSize-1)/pageSize, 1)
	asked, _ := strconv.Atoi(q.Get(key)) // What is no number gets the first page.
	page := min(max(asked, 1), pages)
	from := (page - 1) * pageSize
	to := min(page*pageSize, total)
	p := pager{First: from + 1, Last: to, Total: total}
	if page > 1 {
		p.Start = q.With(key, "")
		p.Previous = q.With(key, strconv.Itoa(page-1))
	}
	if page < pages {
		p.Next = q.With(key, strconv.Itoa(page+1))
		p.End = q.With(key, strconv.Itoa(pages))
	}
	return p
}
