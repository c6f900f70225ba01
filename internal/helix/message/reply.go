package message

import (
	"cmp"
	"maps"
	"strconv"
	"strings"

	"github.com/strand/strand/helix"
)

// The keys that Helix adds to a handler's result.
const (
	successKey     = "SUCCESS"
	interruptedKey = "INTERRUPTED"
	errorKey       = "ERRORINFO"
)

// An Outcome is what a reply says of the message that it answers.
type Outcome struct {
	Result map[string]string
	// Failure is why the message was not handled, or "".
	Failure  string
	TimedOut bool
}

// WantsReply reports whether the message's sender waits for an answer.
func (m *Message) WantsReply() bool { return m.Correlation != "" && m.Type != TypeReply }

// Reply returns the answer to the message, from a member of the given source type.
func (m *Message) Reply(source, sourceType, target string, outcome Outcome) *helix.Record {
	reply := Message{Type: TypeReply, Correlation: m.Correlation, Source: source, Target: target, TargetSession: Any}
	fields := map[string]string{}
	maps.Copy(fields, outcome.Result)
	fields[successKey] = strconv.FormatBool(outcome.Failure == "")
	fields[interruptedKey] = strconv.FormatBool(outcome.TimedOut)
	if outcome.Failure != "" {
		fields[errorKey] = outcome.Failure
	}
	r := reply.Record()
	r.Simple[FieldSourceType] = sourceType
	r.Maps[FieldResult] = fields
	return r
}

// OutcomeOf reads a reply.
func OutcomeOf(reply *helix.Record) Outcome {
	fields := reply.Maps[FieldResult]
	outcome := Outcome{Result: maps.Clone(fields), TimedOut: strings.EqualFold(fields[interruptedKey], "true")}
	if !strings.EqualFold(fields[successKey], "true") {
		outcome.Failure = cmp.Or(fields[errorKey], "the handler failed")
	}
	delete(outcome.Result, successKey)
	delete(outcome.Result, interruptedKey)
	delete(outcome.Result, errorKey)
	return outcome
}
