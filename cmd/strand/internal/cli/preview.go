package cli

import (
	"slices"
	"strings"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/cmd/strand/internal/console"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
)

// A previewJSON is the answer of a dry run.
type previewJSON struct {
	Changes []changeJSON `json:"changes"`
	Effects effectsJSON  `json:"effects"`
	// NeedsConsent says that the change would ask first.
	NeedsConsent bool `json:"needsConsent"`
}

type changeJSON struct {
	Path   helix.Path    `json:"path"`
	Action string        `json:"action"`
	Fields []fieldChange `json:"fields"`
}

type effectsJSON struct {
	Loads       int             `json:"loads"`
	Unloads     int             `json:"unloads"`
	Drops       int             `json:"drops"`
	Promotions  int             `json:"promotions"`
	Lost        []partitionJSON `json:"lost"`
	Unserved    []partitionJSON `json:"unserved"`
	Rekeyed     []rekeyingJSON  `json:"rekeyed"`
	Unforeseen  []doubtJSON     `json:"unforeseen"`
	Estimated   bool            `json:"estimated"`
	Paused      bool            `json:"paused"`
	Maintenance bool            `json:"maintenance"`
	Delayed     bool            `json:"delayed"`
	Room        roomJSON        `json:"room"`
}

type partitionJSON struct {
	Resource  string `json:"resource"`
	Partition string `json:"partition"`
}

type rekeyingJSON struct {
	Resource string  `json:"resource"`
	From     int     `json:"from"`
	To       int     `json:"to"`
	Share    float64 `json:"share"`
}

type doubtJSON struct {
	Resource string `json:"resource"`
	Reason   string `json:"reason"`
}

func convertAll[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

func previewAsJSON(preview admin.Preview) previewJSON {
	e := preview.Effects
	partition := func(p admin.Partition) partitionJSON { return partitionJSON(p) }
	return previewJSON{
		Changes: convertAll(preview.Changes, func(c admin.Change) changeJSON {
			return changeJSON{Path: c.Path, Action: actionOf(c), Fields: changedFields(c)}
		}),
		Effects: effectsJSON{
			Loads:       e.Loads,
			Unloads:     e.Unloads,
			Drops:       e.Drops,
			Promotions:  e.Promotions,
			Lost:        convertAll(e.Lost, partition),
			Unserved:    convertAll(e.Unserved, partition),
			Rekeyed:     convertAll(e.Rekeyed, func(r admin.Rekeying) rekeyingJSON { return rekeyingJSON(r) }),
			Unforeseen:  convertAll(e.Unforeseen, func(d admin.Doubt) doubtJSON { return doubtJSON(d) }),
			Estimated:   e.Estimated,
			Paused:      e.Paused,
			Maintenance: e.Maintenance,
			Delayed:     e.Delayed,
			Room:        roomAsJSON(e.Room),
		},
		NeedsConsent: question(preview) != "",
	}
}

func actionOf(c admin.Change) string {
	switch {
	case c.Before == nil:
		return "create"
	case c.After == nil:
		return "delete"
	default:
		return "change"
	}
}

// question says what an operator must agree to, as verbs and their objects, or is "".
func question(preview admin.Preview) string {
	var deletes []string
	if len(preview.Deletions) > 0 {
		deletes = []string{"delete " + strings.Join(preview.Deletions, " and ")}
	}
	return strings.Join(slices.Concat(deletes, preview.Effects.Warnings()), ", and ")
}

// printPreview prints the answer of a dry run.
func (a *app) printPreview(preview admin.Preview) {
	a.print(previewAsJSON(preview), func() {
		showPreview(a.out, preview)
		if asks := question(preview); asks != "" {
			a.out.Tonef(console.Warning, "It needs consent, since it would %s.", asks)
		}
		if len(preview.Changes) > 0 {
			a.out.Linef("This was a dry run, so nothing was written.")
		}
	})
}

// People are shown so many records, and so many fields of each. JSON has them all.
const (
	recordsShown = 50
	fieldsShown  = 20
)

func showPreview(out *console.Console, preview admin.Preview) {
	if len(preview.Changes) == 0 {
		out.Linef("Nothing would change.")
		return
	}
	for _, c := range preview.Changes[:min(len(preview.Changes), recordsShown)] {
		out.Tonef(console.Heading, "%s %s", actionOf(c), c.Path)
		if c.Before == nil && strings.HasPrefix(string(c.Path), string(layout.StateModels)) {
			continue // Its tables would bury the rest, and a new cluster has several.
		}
		fields := slices.DeleteFunc(changedFields(c), fieldChange.isEmptyMap)
		for _, f := range fields[:min(len(fields), fieldsShown)] {
			out.Linef("    %s", f)
		}
		if more := len(fields) - fieldsShown; more > 0 {
			out.Linef("    and %s, which --json shows", count(more, "more field"))
		}
	}
	if more := len(preview.Changes) - recordsShown; more > 0 {
		out.Linef("and %s, which --json shows", count(more, "more record"))
	}
	out.Blank()
	showEffects(out, preview.Effects)
}

func showEffects(out *console.Console, e admin.Effects) {
	when := "To follow"
	if e.Paused {
		when = "To follow once the cluster resumes"
	}
	counts := []string{count(e.Loads, "load"), count(e.Drops, "drop"), count(e.Promotions, "promotion")}
	if e.Unloads > 0 {
		counts = append(counts, count(e.Unloads, "replica")+" taken offline")
	}
	out.Linef("%s: %s.", when, strings.Join(counts, ", "))
	showRoom(out, e.Room)
	if e.Maintenance {
		out.Linef("The cluster would be in maintenance, and until that ends no FULL_AUTO replica is made or moved.")
	}
	if e.Delayed {
		out.Linef("More replicas move once a rebalance delay has run out.")
	}
	if e.Estimated {
		out.Linef("Java's controller places FULL_AUTO replicas, so their figures are estimates.")
	}
}
