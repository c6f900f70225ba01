//go:build browser

package statuspage_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/spectator"
)

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestBrowserFollowsChangesWithoutDisturbingTheReader(t *testing.T) {
	env := segments(t, 102, 20)
	b := newBrowser(t)
	b.resize(700, 400)
	b.open(serve(t, startPage(t, spectator.New(env.Cluster))) + "/?view=grid")
	b.write("[name=partition]", "half typed")
	b.eval(`document.activeElement.setSelectionRange(2, 4)`)
	b.eval(`scrollTo(0, 60); document.querySelector("#grid .scroll").scrollTo(120, 300)`)
	const reader = `(([f, g]) => [f.name, f.value, f.selectionStart, f.selectionEnd, g.scrollLeft, g.scrollTop])(
		[document.activeElement, document.querySelector("#grid .scroll")])`
	before := b.eval(reader)
	require.Equal(t, `["partition","half typed",2,4,120,300]`, before)
	b.eval("window.fieldTop = document.activeElement.getBoundingClientRect().top")
	// Scrolling is by whole pixels.
	const moved = "Math.abs(document.activeElement.getBoundingClientRect().top - fieldTop) >= 1"

	env.Delete("/demo/LIVEINSTANCES/s019_1")
	b.sees("s019_1 is offline")
	assert.Equal(t, before, b.eval(reader))
	assert.Equal(t, "false", b.eval(moved))

	// A banner appears above the form.
	env.Stop()
	b.sees("demo is out of reach")
	assert.Equal(t, before, b.eval(reader))
	assert.Equal(t, "false", b.eval(moved))
	b.until(`document.title.startsWith("(critical)")`)
}

func TestBrowserSaysWhenItsServerIsAway(t *testing.T) {
	page, _ := recordedPage(t, "master-slave-semi-auto")
	var fault atomic.Int32
	const hangUp = 1
	b := newBrowser(t)
	b.open(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch status := int(fault.Load()); status {
		case 0:
			page.ServeHTTP(w, r)
		case hangUp:
			panic(http.ErrAbortHandler)
		default:
			http.Error(w, "a proxy's own page", status)
		}
	})) + "/")
	for _, kind := range []int32{hangUp, http.StatusBadGateway, http.StatusOK} {
		fault.Store(kind)
		b.sees("server is not answering")
		b.sees("controller-1")
		fault.Store(0)
		b.until(`document.getElementById("unreachable").hidden && !document.getElementById("live").hidden`)
	}
}

func TestBrowserSaysWhenItsServerIsBusyAndRecovers(t *testing.T) {
	b := newBrowser(t)
	page, release := busyPage(t)
	b.open(serve(t, page) + "/?view=routing&table=other")
	b.sees("This view is busy")
	b.sees("server is busy")
	release()
	b.sees("no such table")
	b.until(`document.getElementById("unreachable").hidden && !document.getElementById("notice")`)
}

func TestBrowserPagesAndFiltersUnderAPrefix(t *testing.T) {
	page := startPage(t, spectator.New(segments(t, 102, 20).Cluster))
	mux := http.NewServeMux()
	mux.Handle("/debug/strand", page)
	mux.Handle("/ops/", http.StripPrefix("/ops", page))
	b, root := newBrowser(t), serve(t, mux)
	for _, prefix := range []string{"/debug/strand", "/ops/"} {
		b.open(root + prefix)
		const styled = `getComputedStyle(document.querySelector("header")).position == "sticky"`
		const scripted = `!document.getElementById("live").hidden`
		b.until(styled + " && " + scripted)
		b.click("#resources tbody a")
		b.sees("1–50 of 102")
		b.click("[rel=next]")
		b.sees("51–100 of 102")
		b.write("[name=partition]", "seg_7")
		b.enter()
		b.until(`document.querySelectorAll("#grid tbody tr").length == 11`)
		b.click("[name=differ]")
		b.until(`document.querySelectorAll("#grid tbody tr").length == 1`)
		b.sees("s007_1 is in ERROR")
		assert.Equal(t, `"`+prefix+`"`, b.eval("location.pathname"))
	}
}

func TestBrowserExplainsARoute(t *testing.T) {
	east, west := newSite(t, "east", 2), newSite(t, "west", 2)
	page, _ := east.federatedPage(west.remote())
	b := newBrowser(t)
	b.open(serve(t, page) + "/?view=routing")
	b.write("[name=table]", "logs")
	b.write("[name=from]", "11")
	b.enter()
	b.sees("4 routed")
	b.sees("20 pruned")
	b.sees("Server_west-")
	b.write("[name=require]", "MV_AGGREGATE=2")
	b.enter()
	b.sees("MV_AGGREGATE=2 is blocked by")
}

func TestBrowserKeepsAHostileNameAsText(t *testing.T) {
	s := newSite(t, "east", 2)
	b := newBrowser(t)
	b.open(serve(t, s.page()) + "/")
	inert := func() {
		b.sees(hostile)
		const injected = `[document.querySelectorAll("main img, [onerror]").length, document.title == "run"]`
		assert.Equal(t, "[0,false]", b.eval(injected))
	}
	// First as a patch, and then in a page as served.
	s.run(hostile+"_1", hostile, 1)
	s.addResource(hostile, 2)
	b.until(`document.querySelectorAll("#resources tbody tr").length == 2`)
	inert()
	b.click("#resources a[href*=onerror]")
	b.sees("Only differences")
	inert()
}

func TestBrowserDrawsEachUseAsABar(t *testing.T) {
	s := newSite(t, "east", 3)
	b := newBrowser(t)
	b.open(serve(t, s.page()) + "/")
	s.weigh(hostile)
	b.sees("125%, over by 800")
	const bars = `[...document.querySelectorAll("#capacity progress")]`
	assert.Equal(t, "[25,100,25,25,40]", b.eval(bars+".map(bar => bar.value)"))
	assert.Equal(t, "0", b.eval(`document.querySelectorAll("main img, [onerror]").length`))

	for name, width := range map[string]int{"capacity": 1280, "capacity-narrow": 320} {
		b.resize(width, 1400)
		// Nothing has to be scrolled sideways, which would take a mouse or a stop for the keyboard.
		const inSight = `.every(bar => bar.offsetWidth > 100 && bar.getBoundingClientRect().right <= innerWidth)`
		assert.Equal(t, "true", b.eval(bars+inSight), name)
		assert.Equal(t, "true", b.eval("document.documentElement.scrollWidth <= innerWidth"), name)
		b.photograph(name)
	}

	b.on(`#problems a[href$="#capacity"]`, "focus()")
	b.enter()
	b.until(`document.querySelectorAll("#capacity li").length == 1`)
}

// TestBrowserPortraits checks that each view fits a wide and a narrow screen. With
// -artifacts it keeps a picture of each.
func TestBrowserPortraits(t *testing.T) {
	east := newSite(t, "east", 4, pinot.Column{Name: "status", DataType: "INT"})
	west := newSite(t, "west", 3, pinot.Column{Name: "status", DataType: "INT"})
	east.addResource("orders", 16)
	east.addTable("traces", 30, pinot.Column{Name: "span", DataType: "LONG"})
	west.addTable("traces", 8, pinot.Column{Name: "span", DataType: "STRING"})
	page, _ := east.federatedPage(west.remote())
	b, root := newBrowser(t), serve(t, page)
	portray := func(name, target, text string) {
		b.open(root + "/" + target)
		b.sees(text)
		for _, screen := range []struct {
			suffix, scheme string
			width          int
		}{{"", "light", 1280}, {"-dark", "dark", 1280}, {"-narrow", "light", 375}} {
			b.scheme(screen.scheme)
			b.resize(screen.width, 800)
			assert.Equal(t, "true", b.eval("document.documentElement.scrollWidth <= innerWidth"), name+screen.suffix)
			b.photograph(name + screen.suffix)
		}
	}
	portray("healthy", "", "Nothing is wrong")
	portray("route", "?view=routing&table=logs&from=11&federate=on", "complete")

	for i := range 3 {
		east.run(east.id(i), "1.6.0", 2)
	}
	west.run(west.id(0), "1.6.0", 2)
	require.NoError(t, east.WaitConverged(testenv.Context(t)))
	require.NoError(t, east.servers[east.id(3)].Close())
	require.NoError(t, east.Admin().SetHold(testenv.Context(t), "SAFE_TRIM", 0, "until 1.6.0 has run for a day"))
	east.addBrokenSegment()
	portray("upgrade", "?view=upgrade", "4 of 7 servers")
	portray("grid", "?view=grid&resource=orders", "is offline")
	portray("trouble", "", "in ERROR")

	west.Server().Stop()
	portray("lost", "", "west is out of reach")
	portray("federation", "?view=routing", "schemas differ")

	root = serve(t, startPage(t, spectator.New(segments(t, 200, 16).Cluster)))
	portray("wide", "?view=grid", "seg_7")
}
