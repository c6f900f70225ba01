package statuspage_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/federation"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/pinot"
)

func TestTheFormExplainsARoute(t *testing.T) {
	s := newSite(t, "east", 2)
	s.addResource("orders", 4)
	page := s.page()
	for fields, want := range map[string]string{
		"table=logs":                        "complete",
		"table=+logs+&from=3&to=4":          "2 routed 10 pruned",
		"table=logs&eq=day=1,+day+=+2,":     "2 routed 10 pruned",
		"table=orders&state=MASTER":         "4 routed",
		"table=logs&require=MV_AGGREGATE=2": "MV_AGGREGATE=2 is blocked by",
		"table=other":                       "no such table",
		"table=logs&eq=day":                 `the condition "day" is not COLUMN=VALUE`,
		"table=logs&id=-1":                  `the request id "-1" is not a whole number`,
		"table=logs&require=MV":             "refused",
		"table=logs&from=soon":              "soon",
	} {
		await(t, page, "?view=routing&"+fields, want)
	}
	text := words(page, "?view=routing&table=logs&from=3&to=4&fate=routed")
	assert.Contains(t, text, "logs_3 east routed")
	assert.NotContains(t, text, "logs_5")

	s.addBrokenSegment()
	await(t, page, "?view=routing&table=logs", "partial", "logs_broken east unavailable")
	await(t, page, "?view=routing&table=logs&strict=on", "refused", "segment unavailable")
}

func TestFederation(t *testing.T) {
	column := func(name, dataType string) pinot.Column { return pinot.Column{Name: name, DataType: dataType} }
	east := newSite(t, "east", 2, column("Level", "STRING"), column("status", "INT"))
	west := newSite(t, "west", 2, column("level", "STRING"), column("status", "LONG"), column("zone", "STRING"))
	west.addTable("traces", 1)
	page, f := east.federatedPage(west.remote())

	text := await(t, page, "?view=routing",
		"west ok current secondary west@",
		"logs schemas differ offline table 12 segments offline table 12 segments",
		"column status INT LONG", "column zone missing STRING", "traces absent offline table 1 segment")
	assert.NotContains(t, text, "column level")
	await(t, page, "?view=routing&table=logs&federate=on", "refused", "schema mismatch")
	await(t, page, "?view=routing&table=logs&federate=on&columns=day,+level", "complete", "24 routed")
	await(t, page, "?view=routing&table=logs", "complete", "12 routed")
	await(t, page, "?view=grid&cluster=west&resource=traces_OFFLINE", "Server_west-0_8098", "traces_1")
	await(t, page, "?view=upgrade", "MV_AGGREGATE revision 1 4 of 4 servers")

	west.Server().Stop()
	await(t, page, "", "west is out of reach", "west stale", "east healthy")
	require.NoError(t, west.Server().Restart())
	await(t, page, "", "west healthy")

	require.NoError(t, f.SetRemotes())
	gone := func() bool { return get(page, "?cluster=west").Code == http.StatusNotFound }
	testenv.Eventually(t, gone, "west goes from the page")
}

func TestASecondaryThatWasNeverRead(t *testing.T) {
	east := newSite(t, "east", 2)
	page, _ := east.federatedPage(federation.Remote{Alias: "west", Cluster: "absent", Connect: east.Server().Addr()})
	await(t, page, "", "west unavailable", "no such cluster")
	await(t, page, "?view=upgrade", "MV_AGGREGATE off", "west unread")
	await(t, page, "?view=routing&table=logs&federate=on",
		"partial", "west is unavailable", "logs offline table 12 segments unknown")
	for _, view := range views {
		assert.Equal(t, http.StatusOK, get(page, view+"&cluster=west").Code, view)
	}
}
