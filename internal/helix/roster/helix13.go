package roster

import (
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/rules/operation"
)

// Helix 1.3 keeps an operation in a simple field, and later versions in a list. Each reads
// and writes only its own, so Strand writes both. With the simple field it stores a mark
// that names the request which it copied: the format, the operation and the timestamp.
// When the two fields later disagree, the mark tells which of them has been written since.
const mirrorFormat = "1:"

func mirrorMark(copied request) string {
	return mirrorFormat + copied.Operation + ":" + copied.Timestamp
}

// helix13Name returns what an operation is called in the simple field. It is "" for
// those that Helix 1.3 tells by HELIX_ENABLED alone.
func helix13Name(op string) string {
	switch op {
	case operation.Enable, operation.Disable:
		return ""
	case operation.SwapIn:
		return operation.SwapIn
	default: // It has no UNKNOWN. The nearest thing is to keep the instance empty.
		return operation.Evacuate
	}
}

func (r request) keepsEmpty() bool { return helix13Name(r.Operation) != "" }

// mirrorForHelix13 makes the simple field agree with the list.
func mirrorForHelix13(config *helix.Record) {
	last := lastOf(readRequests(config))
	if !last.keepsEmpty() {
		delete(config.Simple, field.Operation)
		delete(config.Simple, field.OperationMirror)
		return
	}
	config.Simple[field.Operation] = helix13Name(last.Operation)
	config.Simple[field.OperationMirror] = mirrorMark(last)
}

// withHelix13 returns a config's requests as they stand after what Helix 1.3's tools have
// written. Where the fields disagree and no mark tells which is newer, the instance is
// kept empty: that loses nothing, while a host that is refilled may be about to go.
func withHelix13(config *helix.Record, requests []request) []request {
	simple := config.Simple[field.Operation]
	mark := config.Simple[field.OperationMirror]
	last := lastOf(requests)

	// Helix 1.3 acts on its SWAP_IN just as on EVACUATE, and on its SWAP_OUT not at all.
	evacuated := simple == operation.Evacuate || simple == operation.SwapIn
	switch {
	case evacuated && !last.keepsEmpty() && !isMirror(simple, mark):
		return append(slices.Clone(requests), request{Operation: operation.Evacuate, Source: ByUser})
	case !evacuated && last.keepsEmpty() && mark == mirrorMark(last):
		// The list is as Strand left it, so Helix 1.3 has ended the operation since.
		return slices.DeleteFunc(slices.Clone(requests), request.keepsEmpty)
	default:
		return requests
	}
}

// isMirror reports whether the simple field is still what Strand wrote with a mark.
func isMirror(simple, mark string) bool {
	copied, marked := strings.CutPrefix(mark, mirrorFormat)
	op, _, _ := strings.Cut(copied, ":")
	return marked && simple == helix13Name(op)
}
