package statuspage

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"time"

	"github.com/strand/strand/internal/diagnose"
	"github.com/strand/strand/routing"
)

var (
	//go:embed assets templates
	files     embed.FS
	templates = template.Must(template.New("").Funcs(formats).ParseFS(files, "templates/*.html"))
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// ServeHTTP answers GET and HEAD, and nothing else.
func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-store")
	q := query{r.URL.Query()}
	switch clusters := p.clusters.Load(); {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "The status page is read-only.", http.StatusMethodNotAllowed)
	case q.Has("asset"):
		serveAsset(w, r, q.Get("asset"))
	case clusters == nil:
		render(w, http.StatusServiceUnavailable, &frame{Query: q, Notice: "The status page is not running."})
	default:
		p.serveView(r.Context(), w, q, *clusters)
	}
}

func serveAsset(w http.ResponseWriter, r *http.Request, name string) {
	data, err := files.ReadFile("assets/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
}

// A frame is what every view has around it, and then the one view that is shown.
type frame struct {
	Query     query
	View      string
	Federated bool
	Clusters  []*sight
	Chosen    *sight
	Health    diagnose.Severity

	Notice   string
	Overview *overview
	Grid     *grid
	Upgrade  *upgrade
	Routing  *routes
}

func (p *Page) serveView(ctx context.Context, w http.ResponseWriter, q query, clusters []*cluster) {
	f := &frame{Query: q, View: cmp.Or(q.Get("view"), "overview"), Federated: p.federation != nil}
	for _, c := range clusters {
		s := look(ctx, c)
		f.Clusters, f.Health = append(f.Clusters, s), max(f.Health, s.Health)
		if f.Chosen == nil && s.Name == cmp.Or(q.Get("cluster"), s.Name) {
			f.Chosen = s
		}
	}
	var err error
	switch {
	case f.Chosen == nil:
		err = fmt.Errorf("there is no cluster named %q", q.Get("cluster"))
	case f.View == "overview":
		f.Overview = newOverview(q, f.Clusters, f.Chosen)
	case f.View == "grid":
		f.Grid, err = newGrid(q, f.Chosen)
	case f.View == "upgrade":
		f.Upgrade = newUpgrade(q, f.Clusters, p.gate)
	case f.View == "routing":
		f.Routing = newRoutes(ctx, q, f.Clusters, p.router)
	default:
		err = fmt.Errorf("there is no view named %q", f.View)
	}
	status := http.StatusOK
	if err != nil {
		status, f.Notice = http.StatusNotFound, err.Error()
	}
	render(w, status, f)
}

func render(w http.ResponseWriter, status int, f *frame) {
	var page bytes.Buffer
	if err := templates.ExecuteTemplate(&page, "frame.html", f); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // The reader has gone.
}

// A sight is one cluster as one request sees it.
type sight struct {
	*diagnose.Report
	Name, Address, Role string
	Status              routing.Status
	Age                 time.Duration
	Err                 string // Why the status is not ok.
	// Unread says that there is nothing to show of the cluster.
	Unread bool
	x      *examination
}

func look(ctx context.Context, c *cluster) *sight {
	s := &sight{Name: c.name, Address: c.address(), Role: c.role(), Status: routing.StatusOK, Unread: true}
	err := c.remote.Err
	if c.examiner != nil {
		s.x = c.examiner.current(ctx)
		s.Report, s.Age, s.Unread = s.x.report, s.x.snap.Age(), s.x.unread()
		err = cmp.Or(err, s.x.snap.Err())
	}
	if err != nil {
		s.Err = err.Error()
	}
	switch {
	case s.Unread:
		summary := "the cluster has not been read: " + cmp.Or(s.Err, "it is loading")
		problem := diagnose.Problem{Severity: diagnose.Critical, Kind: diagnose.Unread, Summary: summary}
		s.Status, s.Report = routing.StatusUnavailable, &diagnose.Report{Health: diagnose.Critical, Problems: []diagnose.Problem{problem}}
	case s.Stale && c.remote.Status == routing.StatusUnavailable:
		s.Status = routing.StatusUnavailable
	case s.Stale:
		s.Status = routing.StatusStale
	}
	return s
}
