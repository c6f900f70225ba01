package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/cmd/strand/internal/console"
)

type roomJSON struct {
	Moved         map[string]int64 `json:"moved"`
	FullestBefore useJSON          `json:"fullestBefore,omitzero"`
	FullestAfter  useJSON          `json:"fullestAfter,omitzero"`
	Shortages     []shortageJSON   `json:"shortages"`
	OverCapacity  []useJSON        `json:"overCapacity"`
	NoCapacity    []unstatedJSON   `json:"noCapacity"`
}

type useJSON struct {
	Instance string `json:"instance"`
	Key      string `json:"key"`
	Used     int64  `json:"used"`
	Capacity int64  `json:"capacity"`
}

type unstatedJSON struct {
	Instance string `json:"instance"`
	Key      string `json:"key"`
}

type shortageJSON struct {
	Resource  string `json:"resource"`
	Partition string `json:"partition"`
	Instance  string `json:"instance"`
	Key       string `json:"key"`
	Lacks     int64  `json:"lacks"`
	Waits     bool   `json:"waits"`
}

func roomAsJSON(r admin.Room) roomJSON {
	keyAlone := func(u admin.Use) unstatedJSON { return unstatedJSON{Instance: u.Instance, Key: u.Key} }
	return roomJSON{
		Moved:         r.Moved,
		FullestBefore: useJSON(r.FullestBefore),
		FullestAfter:  useJSON(r.FullestAfter),
		Shortages:     convertAll(r.Shortages, func(s admin.Shortage) shortageJSON { return shortageJSON(s) }),
		OverCapacity:  convertAll(r.OverCapacity, func(u admin.Use) useJSON { return useJSON(u) }),
		NoCapacity:    convertAll(r.NoCapacity, keyAlone),
	}
}

func showRoom(out *console.Console, r admin.Room) {
	var moved []string
	for _, key := range sortedKeys(r.Moved) {
		moved = append(moved, fmt.Sprintf("%d of %s", r.Moved[key], key))
	}
	if len(moved) > 0 {
		out.Linef("The new replicas weigh %s.", strings.Join(moved, ", "))
	}
	if r.FullestBefore != r.FullestAfter {
		out.Linef("The fullest instance: %s now, %s afterwards.", fullness(r.FullestBefore), fullness(r.FullestAfter))
	}
	for _, l := range lacksIn(r) {
		out.Tonef(console.Warning, "Afterwards %s:", l.summary)
		showSome(out, l.cases, ", which --json shows")
	}
}

// warnOfRoom follows a change that has been made. A lack of room neither fails one nor needs
// consent, so it would else pass unseen.
func (a *app) warnOfRoom(ctx context.Context, adm *admin.Admin) {
	limit := changeTime
	if a.timeoutGiven() {
		limit = a.timeout
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	room, err := adm.Room(ctx)
	if err != nil {
		a.warnf("the change was made, but whether all replicas have room is not known: %v", err)
	}
	for _, l := range lacksIn(room) {
		a.warnf("once the cluster has settled, %s:", l.summary)
		showSome(a.errOut, l.cases, "")
	}
}

// A lack is one way in which a cluster ends short of room, with its cases.
type lack struct {
	summary string
	cases   []string
}

func lacksIn(r admin.Room) []lack {
	lacks := []lack{
		{"some replicas have no room", convertAll(r.Shortages, admin.Shortage.String)},
		{"instances stay over their capacity", convertAll(r.OverCapacity, excess)},
		{"instances take no more weight", convertAll(r.NoCapacity, unstated)},
	}
	return slices.DeleteFunc(lacks, func(l lack) bool { return len(l.cases) == 0 })
}

func excess(u admin.Use) string {
	return fmt.Sprintf("%s by %d of %s (%d of %d)", u.Instance, u.Used-u.Capacity, u.Key, u.Used, u.Capacity)
}

func unstated(u admin.Use) string { return u.Instance + " has no capacity stated for " + u.Key }

// fullness describes a use, as in "a_7001 at 80% of its disk (40 of 50)".
func fullness(u admin.Use) string {
	switch {
	case u.Used == 0:
		return "none in use"
	case u.Capacity == 0:
		return fmt.Sprintf("%s over its %s (%d of 0)", u.Instance, u.Key, u.Used)
	default:
		percent := 100 * u.Used / u.Capacity
		return fmt.Sprintf("%s at %d%% of its %s (%d of %d)", u.Instance, percent, u.Key, u.Used, u.Capacity)
	}
}

// showSome prints the first few cases, and the number of the others with a hint where to find them.
func showSome(out *console.Console, cases []string, hint string) {
	const shown = 5
	for _, text := range cases[:min(len(cases), shown)] {
		out.Linef("    %s", text)
	}
	if more := len(cases) - shown; more > 0 {
		out.Linef("    and %d more%s", more, hint)
	}
}
