package mailbox

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules"
)

// someHandlers handles MasterSlave's default factory, and user messages.
type someHandlers struct{}

func (someHandlers) HandlesModel(model, factory string) bool {
	return model == "MasterSlave" && factory == "DEFAULT"
}

func (someHandlers) HandlesMessage(messageType, _ string) bool {
	return messageType == message.TypeUser
}

func (someHandlers) HandlesWarmUps() bool { return false }

func TestTriage(t *testing.T) {
	type fields = map[string]string
	s := Situation{
		Handlers: someHandlers{},
		Session:  "ours",
		Began:    time.UnixMilli(1000),
		Now:      time.UnixMilli(9000),
	}
	relayedAt := func(millis string) fields {
		return fields{"EXPIRY_PERIOD": "5000", "MSG_SUBTYPE": "RELAYED_MESSAGE", "RELAY_TIME": millis}
	}
	replyTo := func(correlation string) fields {
		return fields{"MSG_TYPE": "TASK_REPLY", "CORRELATION_ID": correlation}
	}
	fromOldSession := fields{"TGT_SESSION_ID": "old", "CREATE_TIMESTAMP": "500", "MSG_STATE": "read"}
	expiredAndUnhandled := fields{"EXPIRY_PERIOD": "6999", "STATE_MODEL_DEF": "Other"}
	model := rules.NewModel(helix.MasterSlave())
	for name, c := range map[string]struct {
		fields  fields
		noModel bool
		want    Verdict
	}{
		"plain":                    {want: Accept},
		"any session":              {fields: fields{"TGT_SESSION_ID": "*"}, want: Accept},
		"wake-up, even if read":    {fields: fields{"MSG_TYPE": "NO_OP", "MSG_STATE": "read"}, want: Discard},
		"no session":               {fields: fields{"TGT_SESSION_ID": ""}, want: Discard},
		"old session":              {fields: fromOldSession, want: Discard},
		"old session, sent lately": {fields: fields{"TGT_SESSION_ID": "old"}, want: Resync},
		"read":                     {fields: fields{"MSG_STATE": "read", "EXPIRY_PERIOD": "1"}, want: Leave},
		"unprocessable":            {fields: fields{"MSG_STATE": "unprocessable"}, want: Leave},
		"new in upper case":        {fields: fields{"MSG_STATE": "NEW"}, want: Accept},
		"expired":                  {fields: expiredAndUnhandled, want: Discard},
		"not yet expired":          {fields: fields{"EXPIRY_PERIOD": "7000"}, want: Accept},
		"never expires":            {fields: fields{"EXPIRY_PERIOD": "-1"}, want: Accept},
		"relayed lately":           {fields: relayedAt("8000"), want: Accept},
		"relayed long ago":         {fields: relayedAt("3000"), want: Discard},
		"other model":              {fields: fields{"STATE_MODEL_DEF": "Other"}, want: Leave},
		"other factory":            {fields: fields{"STATE_MODEL_FACTORY_NAME": "other"}, want: Leave},
		"other type":               {fields: fields{"MSG_TYPE": "OTHER"}, want: Leave},
		"warm-up, no handler":      {fields: fields{"MSG_TYPE": "STRAND_WARM_UP"}, want: Leave},
		"user message":             {fields: fields{"MSG_TYPE": message.TypeUser}, want: Accept},
		"model not defined":        {noModel: true, want: Leave},
		"no to-state":              {fields: fields{"TO_STATE": ""}, want: Reject},
		"no partition":             {fields: fields{"PARTITION_NAME": ""}, want: Reject},
		"resource out of place":    {fields: fields{"RESOURCE_NAME": "../db"}, want: Reject},
		"partition fits no bucket": {fields: fields{"BUCKET_SIZE": "2", "PARTITION_NAME": "first"}, want: Reject},
		"bucket leaves its place":  {fields: fields{"BUCKET_SIZE": "2", "PARTITION_NAME": "a/b_1"}, want: Reject},
		"reply":                    {fields: replyTo("asked"), want: Accept},
		"reply nobody asked for":   {fields: replyTo("other"), want: Accept},
		"unknown status":           {fields: fields{"MSG_TYPE": "PARTICIPANT_STATUS_CHANGE"}, want: Reject},
	} {
		r := &helix.Record{Simple: fields{
			"MSG_TYPE":         "STATE_TRANSITION",
			"TGT_SESSION_ID":   "ours",
			"CREATE_TIMESTAMP": "2000",
			"STATE_MODEL_DEF":  "MasterSlave",
			"RESOURCE_NAME":    "db",
			"PARTITION_NAME":   "db_0",
			"FROM_STATE":       "OFFLINE",
			"TO_STATE":         "SLAVE",
		}}
		maps.Copy(r.Simple, c.fields)
		m := Parse("id", 1, r)
		m.modelMissing = c.noModel
		if !c.noModel {
			m.Definition = &model
		}
		assert.Equal(t, c.want, Triage(m, s), name)
	}
}
