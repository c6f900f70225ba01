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

// viewsAtOnce is how many requests for one view are worked on at a time.
const viewsAtOnce = 2

// ServeHTTP answers GET and HEAD, and nothing else.
func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) { p.handler.ServeHTTP(w, r) }

func (p *Page) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-store")
	q := queryOf(r.URL.Query())
	clusters := p.clusters.Load()
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "The status page is read-only.", http.StatusMethodNotAllowed)
	case r.URL.Query().Has("asset"):
		serveAsset(w, r, r.URL.Query().Get("asset"))
	case clusters == nil:
		render(w, http.StatusServiceUnavailable, &frame{Query: q, Notice: "The status page is not running."})
	default:
		p.serveView(w, r, q, *clusters)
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
	Clusters  []*clusterView
	Chosen    *clusterView
	Health    diagnose.Severity

	Notice   string
	Overview *overview
	Grid     *grid
	Upgrade  *upgrade
	Routing  *routes
}

// serveView does all its waiting, for examinations and for a table, before it takes a turn.
func (p *Page) serveView(w http.ResponseWriter, r *http.Request, q query, clusters []*cluster) {
	ctx := r.Context()
	f := &frame{Query: q, View: cmp.Or(q.Get("view"), "overview"), Federated: p.federation != nil}
	for _, c := range clusters {
		view := viewOf(ctx, c)
		f.Clusters = append(f.Clusters, view)
		f.Health = max(f.Health, view.Health)
		if f.Chosen == nil && q.allows("cluster", view.Name) {
			f.Chosen = view
		}
	}
	queue := p.queues[q.view()]
	switch {
	case f.Chosen == nil:
		renderNotice(w, http.StatusNotFound, f, fmt.Sprintf("there is no cluster named %.256q", q.Get("cluster")))
		return
	case queue == nil || f.View == explanationView:
		renderNotice(w, http.StatusNotFound, f, fmt.Sprintf("there is no view named %.256q", f.View))
		return
	}
	var asked *question
	if q.view() == explanationView {
		asked = ask(ctx, q, p.router)
	}
	served := queue.Serve(w, r, func(w http.ResponseWriter, _ *http.Request) {
		if err := p.fill(ctx, f, asked); err != nil {
			renderNotice(w, http.StatusNotFound, f, err.Error())
			return
		}
		render(w, http.StatusOK, f)
	})
	if !served {
		renderNotice(w, http.StatusServiceUnavailable, f, "This view is busy, and will show in a moment.")
	}
}

// fill adds its view to a frame. Asked is nil unless a route is to be explained.
func (p *Page) fill(ctx context.Context, f *frame, asked *question) (err error) {
	switch f.View {
	case "overview":
		f.Overview = newOverview(f.Query, f.Clusters, f.Chosen)
	case "grid":
		f.Grid, err = newGrid(f.Query, f.Chosen)
	case "upgrade":
		f.Upgrade = newUpgrade(f.Query, f.Clusters, p.gate)
	case "routing":
		f.Routing = newRoutes(f.Query, f.Clusters)
		if asked != nil {
			f.Routing.Route = asked.explain(ctx, f.Query, p.router)
		}
	}
	return err
}

func renderNotice(w http.ResponseWriter, status int, f *frame, notice string) {
	f.Notice = notice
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

// A clusterView is one cluster as one request sees it.
type clusterView struct {
	*diagnose.Report
	Name, Address, Role string
	Status              routing.Status
	Age                 time.Duration
	Err                 string // Why the status is not ok.
	// Unread says that there is nothing to show of the cluster. Its report then has
	// only that problem, and examined may be nil.
	Unread   bool
	examined *examination
}

func viewOf(ctx context.Context, c *cluster) *clusterView {
	view := &clusterView{Name: c.name, Address: c.address(), Role: c.role(), Unread: true}
	err := c.remote.Err
	if c.examiner != nil {
		view.examined = c.examiner.current(ctx)
		view.Report = view.examined.report
		view.Age = view.examined.snap.Age()
		view.Unread = view.examined.unread()
		err = cmp.Or(err, view.examined.snap.Err())
	}
	if err != nil {
		view.Err = err.Error()
	}
	switch {
	case view.Unread:
		view.Status = routing.StatusUnavailable
		view.Report = unreadReport(cmp.Or(view.Err, "it is loading"))
	case !view.Stale:
		view.Status = routing.StatusOK
	case c.remote.Status == routing.StatusUnavailable: // The federation no longer routes by it.
		view.Status = routing.StatusUnavailable
	default:
		view.Status = routing.StatusStale
	}
	return view
}

func unreadReport(why string) *diagnose.Report {
	problem := diagnose.Problem{
		Severity: diagnose.Critical,
		Kind:     diagnose.Unread,
		Summary:  "the cluster has not been read: " + why,
	}
	return &diagnose.Report{Health: diagnose.Critical, Problems: []diagnose.Problem{problem}}
}
