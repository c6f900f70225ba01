package statuspage

import (
	"maps"
	"net/url"
	"strconv"
	"strings"
)

const pageSize = 50

// A query is all of the page's state. Links are queries alone, which a browser
// resolves against whatever path the page has.
type query struct{ url.Values }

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

// paginate returns the page of items that a key of the query asks for, or the
// nearest that there is.
func paginate[T any](q query, key string, items []T) ([]T, pager) {
	pages := max((len(items)+pageSize-1)/pageSize, 1)
	n, _ := strconv.Atoi(q.Get(key))
	n = min(max(n, 1), pages)
	from, to := (n-1)*pageSize, min(n*pageSize, len(items))
	p := pager{First: from + 1, Last: to, Total: len(items)}
	if n > 1 {
		p.Start, p.Previous = q.With(key, ""), q.With(key, strconv.Itoa(n-1))
	}
	if n < pages {
		p.Next, p.End = q.With(key, strconv.Itoa(n+1)), q.With(key, strconv.Itoa(pages))
	}
	return items[from:to], p
}
