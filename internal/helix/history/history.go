// Package history edits the two records in which Helix keeps a log: an instance's,
// of its sessions, and the controllers', of their terms and of maintenance. The
// entries are in the text that Java writes, since its tools parse them.
package history

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
)

// How many entries Java keeps in a list.
const (
	sessionsKept    = 20
	termsKept       = 10
	maintenanceKept = 20
)

// longestReason is how many bytes of a reason the history keeps. Nothing but newer entries
// takes one out, so long reasons would in the end stop every switch and every term being noted.
const longestReason = 500

// controllerDate is the form of a date in the controllers' history.
const controllerDate = "2006-01-02-15:04:05"

// instanceDate is Java's yyyy-MM-dd'T'HH:mm:ss:SSS, which no layout of Go's spells.
func instanceDate(t time.Time) string {
	return strings.Replace(t.UTC().Format("2006-01-02T15:04:05.000"), ".", ":", 1)
}

func millis(t time.Time) string { return strconv.FormatInt(t.UnixMilli(), 10) }

// add appends an entry to a list, and keeps only the newest.
func add(r *helix.Record, list, entry string, kept int) {
	entries := append(slices.Clone(r.Lists[list]), entry)
	r.Lists[list] = entries[max(len(entries)-kept, 0):]
}

// addOnce is add for an edit that may be run again after a lost reply.
func addOnce(r *helix.Record, list, entry string, kept int) {
	if !slices.Contains(r.Lists[list], entry) {
		add(r, list, entry, kept)
	}
}

// NoteOnline adds a session to an instance's history. It clears the offline time,
// which would else cut the next rebalance delay short.
func NoteOnline(instance *helix.Record, host, session string, now time.Time) {
	instance.Simple[field.LastOfflineTime] = "-1"
	entry := fmt.Sprintf("{DATE=%s, VERSION=%s, HOST=%s, SESSION=%s, TIME=%s}",
		instanceDate(now), layout.HelixVersion, host, session, millis(now))
	addOnce(instance, field.History, entry, sessionsKept)
}

// NoteOffline marks an instance as offline from now on.
func NoteOffline(instance *helix.Record, now time.Time) {
	instance.Simple[field.LastOfflineTime] = millis(now)
	addOnce(instance, field.OfflineHistory, instanceDate(now), sessionsKept)
}

// OfflineSince returns when an instance was marked as offline, or the zero time.
func OfflineSince(instance *helix.Record) time.Time {
	if since := instance.Int(field.LastOfflineTime, 0); since > 0 {
		return time.UnixMilli(since)
	}
	return time.Time{}
}

// NoteTerm adds a leader's term to the controllers' history.
func NoteTerm(controllers *helix.Record, cluster, leader string, now time.Time) {
	add(controllers, cluster, leader, termsKept)
	entry := fmt.Sprintf("{DATE=%s, CONTROLLER=%s, VERSION=%s, TIME=%s}",
		now.UTC().Format(controllerDate), leader, layout.HelixVersion, millis(now))
	add(controllers, field.History, entry, termsKept)
}

// LastTerm returns the newest entry that [NoteTerm] or Java has added, or "".
func LastTerm(controllers *helix.Record) string {
	terms := controllers.Lists[field.History]
	if len(terms) == 0 {
		return ""
	}
	return terms[len(terms)-1]
}

// The simple field by which a leader says that the records of holders are up to date. It
// holds a format and that leader's own entry, so any other leader's term voids it.
const (
	holdersKeptField  = "STRAND_HOLDERS_KEPT"
	holdersKeptFormat = "1:"
)

// HoldersKept reports whether the last leader, if there was one, kept the records of holders.
func HoldersKept(controllers *helix.Record) bool {
	last := LastTerm(controllers)
	return last == "" || controllers.Simple[holdersKeptField] == holdersKeptFormat+last
}

// NoteHoldersKept says so of the last leader in the controllers' history.
func NoteHoldersKept(controllers *helix.Record) {
	if last := LastTerm(controllers); last != "" {
		controllers.Simple[holdersKeptField] = holdersKeptFormat + last
	}
}

// A Switch is a way into or out of maintenance.
type Switch string

// The switches.
const (
	Enter Switch = "ENTER"
	Exit  Switch = "EXIT"
)

// NoteMaintenance adds a switch to the controllers' history. Trigger is the automatic reason
// for the maintenance if a controller switches it, and "" if a user does.
func NoteMaintenance(controllers *helix.Record, direction Switch, trigger, reason string, now time.Time) {
	details := map[string]string{
		"OPERATION_TYPE":  string(direction),
		"DATE":            now.UTC().Format(controllerDate),
		field.Timestamp:   millis(now),
		field.TriggeredBy: field.ByUser,
		field.Reason:      strings.ToValidUTF8(reason[:min(len(reason), longestReason)], "\uFFFD"),
	}
	if trigger != "" {
		details[field.TriggeredBy] = field.ByController
		details[field.AutoTriggerReason] = trigger
	}
	// With any text allowed, a map of strings always encodes.
	entry, _ := json.Marshal(details, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	add(controllers, field.MaintenanceHistory, string(entry), maintenanceKept)
}

// Shed drops the oldest entry of the controllers' history that has a user's reason in it, which
// may be of any length. It reports whether there was one.
func Shed(controllers *helix.Record) bool {
	for _, list := range []string{managementList, field.MaintenanceHistory} {
		if entries := controllers.Lists[list]; len(entries) > 0 {
			controllers.Lists[list] = entries[1:]
			return true
		}
	}
	return false
}
