package participant

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/concur"
)

func TestTriage(t *testing.T) {
	type fields = map[string]string
	s := situation{
		settings: &settings{
			handlers:        map[factory]Handler{{"MasterSlave", "DEFAULT"}: func(context.Context, Transition) error { return nil }},
			messageHandlers: map[string]MessageHandler{UserMessage: func(context.Context, Message) (fields, error) { return nil, nil }},
		},
		session: "ours", began: time.UnixMilli(1000), now: time.UnixMilli(9000),
		asked: func(correlation string) bool { return correlation == "asked" },
	}
	for name, c := range map[string]struct {
		fields  fields
		noModel bool
		want    verdict
	}{
		"plain":                        {want: accept},
		"any session":                  {fields: fields{"TGT_SESSION_ID": "*"}, want: accept},
		"wake-up, even if read":        {fields: fields{"MSG_TYPE": "NO_OP", "MSG_STATE": "read"}, want: discard},
		"no session":                   {fields: fields{"TGT_SESSION_ID": ""}, want: discard},
		"old session":                  {fields: fields{"TGT_SESSION_ID": "old", "CREATE_TIMESTAMP": "500", "MSG_STATE": "read"}, want: discard},
		"old session, sent since ours": {fields: fields{"TGT_SESSION_ID": "old"}, want: resync},
		"read":                         {fields: fields{"MSG_STATE": "read", "EXPIRY_PERIOD": "1"}, want: leave},
		"unprocessable":                {fields: fields{"MSG_STATE": "unprocessable"}, want: leave},
		"new in upper case":            {fields: fields{"MSG_STATE": "NEW"}, want: accept},
		"expired":                      {fields: fields{"EXPIRY_PERIOD": "6999", "STATE_MODEL_DEF": "Other"}, want: discard},
		"not yet expired":              {fields: fields{"EXPIRY_PERIOD": "7000"}, want: accept},
		"never expires":                {fields: fields{"EXPIRY_PERIOD": "-1"}, want: accept},
		"relayed lately":               {fields: fields{"EXPIRY_PERIOD": "5000", "MSG_SUBTYPE": "RELAYED_MESSAGE", "RELAY_TIME": "8000"}, want: accept},
		"relayed long ago":             {fields: fields{"EXPIRY_PERIOD": "5000", "MSG_SUBTYPE": "RELAYED_MESSAGE", "RELAY_TIME": "3000"}, want: discard},
		"other model":                  {fields: fields{"STATE_MODEL_DEF": "Other"}, want: leave},
		"other factory":                {fields: fields{"STATE_MODEL_FACTORY_NAME": "other"}, want: leave},
		"other type":                   {fields: fields{"MSG_TYPE": "OTHER"}, want: leave},
		"warm-up without a handler":    {fields: fields{"MSG_TYPE": "STRAND_WARM_UP"}, want: leave},
		"user message":                 {fields: fields{"MSG_TYPE": UserMessage}, want: accept},
		"model not defined":            {noModel: true, want: reject},
		"no to-state":                  {fields: fields{"TO_STATE": ""}, want: reject},
		"no partition":                 {fields: fields{"PARTITION_NAME": ""}, want: reject},
		"resource leaves its place":    {fields: fields{"RESOURCE_NAME": "../db"}, want: reject},
		"partition fits no bucket":     {fields: fields{"BUCKET_SIZE": "2", "PARTITION_NAME": "first"}, want: reject},
		"bucket leaves its place":      {fields: fields{"BUCKET_SIZE": "2", "PARTITION_NAME": "a/b_1"}, want: reject},
		"reply":                        {fields: fields{"MSG_TYPE": "TASK_REPLY", "CORRELATION_ID": "asked"}, want: accept},
		"reply that nobody asked for":  {fields: fields{"MSG_TYPE": "TASK_REPLY", "CORRELATION_ID": "other"}, want: reject},
		"unknown status":               {fields: fields{"MSG_TYPE": "PARTICIPANT_STATUS_CHANGE"}, want: reject},
	} {
		r := &helix.Record{Simple: fields{
			"MSG_TYPE": "STATE_TRANSITION", "TGT_SESSION_ID": "ours", "CREATE_TIMESTAMP": "2000", "STATE_MODEL_DEF": "MasterSlave",
			"RESOURCE_NAME": "db", "PARTITION_NAME": "db_0", "FROM_STATE": "OFFLINE", "TO_STATE": "SLAVE",
		}}
		maps.Copy(r.Simple, c.fields)
		m := newIncoming("id", 1, r)
		if !c.noModel {
			m.model = helix.MasterSlave()
		}
		assert.Equal(t, c.want, triage(m, s), name)
	}
}

func TestApplies(t *testing.T) {
	assert.True(t, applies("offline", "SLAVE", "OFFLINE", false))
	assert.True(t, applies("*", "ERROR", "MASTER", false))
	assert.False(t, applies("OFFLINE", "SLAVE", "OFFLINE", true), "busy")
	assert.False(t, applies("*", "slave", "SLAVE", false), "there already")
	assert.False(t, applies("SLAVE", "MASTER", "OFFLINE", false), "elsewhere")
}

func TestJudge(t *testing.T) {
	failure := errors.New("disk full")
	for _, c := range []struct {
		err, cause error
		want       Outcome
	}{
		{nil, nil, Succeeded},
		{failure, nil, Failed},
		{context.Canceled, nil, Failed},
		{nil, errTimedOut, TimedOut},
		{nil, ErrCancelled, Succeeded},
		{fmt.Errorf("load: %w", context.Canceled), ErrCancelled, Cancelled},
		{ErrCancelled, nil, Cancelled},
		{failure, ErrCancelled, Failed},
		{context.Canceled, helix.ErrClosed, Interrupted},
	} {
		assert.Equal(t, c.want, judge(c.err, c.cause), "%v after %v", c.err, c.cause)
	}
}

func TestScheduler(t *testing.T) {
	var (
		load      = class{resource: "db", hop: helix.Hop{From: "OFFLINE", To: "SLAVE"}, load: true}
		promotion = class{resource: "db", hop: helix.Hop{From: "SLAVE", To: "MASTER"}}
		other     = class{resource: "other", hop: load.hop, load: true}
		note      = class{work: messageWork}
	)
	for name, c := range map[string]struct {
		limits limits
		queued []class
		starts []int // At first.
		then   []int // Once the first of those is done.
	}{
		"loads leave a worker free": {limits{workers: 4}, []class{load, load, load, load}, []int{0, 1, 2}, []int{3}},
		"a promotion goes first":    {limits{workers: 1}, []class{load, promotion, load}, []int{1}, []int{0}},
		"the total is bounded":      {limits{workers: 2}, []class{promotion, promotion, load}, []int{0, 1}, []int{2}},
		"messages run apart":        {limits{workers: 1}, []class{load, note, note}, []int{0, 1}, nil},
		"a resource has its own": {
			limits{workers: 1, resources: map[string]int{"db": 3}}, []class{load, load, load, other}, []int{0, 1, 3}, []int{2},
		},
		"a transition's limit wins": {
			limits{workers: 9, resources: map[string]int{"db": 1}, hops: map[helix.Hop]int{load.hop: 1}},
			[]class{load, other, promotion}, []int{0, 2}, []int{1},
		},
	} {
		s := scheduler[int]{limits: c.limits}
		drain := func() (started []int) {
			for i, ok := s.next(); ok; i, ok = s.next() {
				started = append(started, i)
			}
			return started
		}
		for i, class := range c.queued {
			s.add(class, i)
		}
		assert.ElementsMatch(t, c.starts, drain(), name)
		s.done(c.queued[c.starts[0]])
		assert.ElementsMatch(t, c.then, drain(), name)
	}
}

func TestDuties(t *testing.T) {
	single, err := helix.NewStateModel("Single", "OFFLINE", []helix.State{{Name: "ON", Count: 1}, {Name: "OFFLINE"}},
		[]helix.Hop{{From: "OFFLINE", To: "ON"}, {From: "ON", To: "OFFLINE"}})
	require.NoError(t, err)
	const (
		customized = `"simpleFields":{"REBALANCE_MODE":"CUSTOMIZED"},"mapFields":{"a":{"me":"SLAVE"},"b":{"me":"OFFLINE"},"c":{"you":"SLAVE"}}`
		semiAuto   = `"listFields":{"a":["me","you"],"b":["you","me"],"c":["you"],"d":["ANY_LIVEINSTANCE"]}`
	)
	for name, c := range map[string]struct {
		ideal string
		model *helix.StateModel
		edits []instanceconfig.Edit
		want  []string
	}{
		"customized":         {customized, helix.MasterSlave(), nil, []string{"a"}},
		"semi-auto":          {semiAuto, helix.MasterSlave(), nil, []string{"a", "b", "d"}},
		"past the last":      {semiAuto, single, nil, []string{"a"}},
		"full-auto":          {`"simpleFields":{"REBALANCE_MODE":"FULL_AUTO"}`, helix.MasterSlave(), nil, []string{"held"}},
		"resource disabled":  {`"simpleFields":{"HELIX_ENABLED":"false"},` + semiAuto, helix.MasterSlave(), nil, nil},
		"instance disabled":  {semiAuto, helix.MasterSlave(), []instanceconfig.Edit{instanceconfig.Field("HELIX_ENABLED", "false")}, nil},
		"partition disabled": {semiAuto, helix.MasterSlave(), []instanceconfig.Edit{instanceconfig.DisablePartitions("db", "a", "d")}, []string{"b"}},
	} {
		ideal, err := helix.ParseIdealState([]byte(`{"id":"db",` + c.ideal + `}`))
		require.NoError(t, err)
		config := instanceconfig.New("me")
		require.NoError(t, instanceconfig.Apply(config, c.edits...))
		var got []string
		for _, d := range dutiesOf("db", ideal, c.model, instanceconfig.Parse(config), []string{"held"}) {
			got = append(got, d.partition)
			assert.False(t, d.met("OFFLINE"), name)
			assert.True(t, d.met("ERROR"), name)
			assert.Equal(t, name == "full-auto", d.met(""), name)
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestLeaseReadsTheClock(t *testing.T) {
	l := newLeases(t.Context(), time.Hour, concur.NewSignal())
	k := key{"db", "db_0"}
	l.grant(k, 7)
	require.False(t, l.held[k].Valid(), "not before the first renewal")
	l.extend(time.Now().Add(-2 * time.Hour))
	require.False(t, l.held[k].Valid(), "a renewal counts from when it was sent")
	l.extend(time.Now())
	lease := l.held[k]
	require.True(t, lease.Valid())

	l.period.length.Store(1) // As after a pause: time is up, and the timer has yet to run.
	require.False(t, lease.Valid())
	l.extend(time.Now())
	assert.False(t, lease.Valid(), "an ended lease stays so")
	assert.True(t, l.held[k].Valid())
	assert.EqualValues(t, 7, l.held[k].Token())
}
