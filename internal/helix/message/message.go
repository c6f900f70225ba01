// Package message reads and builds the records in Helix's message queues.
package message

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// FullQueue is the length from which a queue is sent nothing more but by a controller. Java
// cannot list one of about 26,000, and its controller then stops working for the whole cluster.
const FullQueue = 10_000

// The message types that Helix defines. Any other string is a user's.
const (
	TypeTransition    = "STATE_TRANSITION"
	TypeCancellation  = "STATE_TRANSITION_CANCELLATION"
	TypeUser          = "USER_DEFINE_MSG"
	TypeReply         = "TASK_REPLY"
	TypeNoOp          = "NO_OP"
	TypeStatusChange  = "PARTICIPANT_STATUS_CHANGE"
	TypeSessionChange = "PARTICIPANT_SESSION_CHANGE"
)

// The fields of a message. All are simple fields unless noted. Those that repeat a
// resource's setting have its name.
const (
	FieldID            = "MSG_ID"
	FieldType          = "MSG_TYPE"
	FieldSubtype       = "MSG_SUBTYPE"
	FieldState         = "MSG_STATE"
	FieldTarget        = "TGT_NAME"
	FieldTargetSession = "TGT_SESSION_ID"
	FieldSource        = "SRC_NAME"
	FieldSourceSession = "SRC_SESSION_ID"
	FieldSourceCluster = "SRC_CLUSTER"
	FieldSourceType    = "SRC_INSTANCE_TYPE"
	FieldResource      = "RESOURCE_NAME"
	FieldPartition     = "PARTITION_NAME" // Also a list, in a batch.
	FieldFrom          = "FROM_STATE"
	FieldTo            = "TO_STATE"
	FieldModel         = field.Model
	FieldFactory       = field.Factory
	FieldCreated       = "CREATE_TIMESTAMP"
	FieldTimeout       = "TIMEOUT"
	FieldExpiry        = "EXPIRY_PERIOD"
	FieldRetries       = "RETRY_COUNT"
	FieldCorrelation   = "CORRELATION_ID"
	FieldResult        = "MESSAGE_RESULT" // A map.
	FieldBatch         = field.BatchMessageMode
	FieldBucketSize    = field.BucketSize
	FieldGroup         = field.ResourceGroup
	FieldTag           = "RESOURCE_TAG"
	FieldRebalanceType = "ST_REBALANCE_TYPE"
	FieldActive        = "CURRENT_ACTIVE_REPLICA_NUMBER"
	FieldRelayID       = "RELAY_MSG_ID"
	FieldRelayFrom     = "RELAY_FROM"
	FieldRelayTime     = "RELAY_TIME"
	FieldRelayTargets  = "RELAY_PARTICIPANTS" // A list.
)

// Values with a meaning of their own.
const (
	// Any stands for every session, or every from-state.
	Any            = "*"
	DefaultFactory = "DEFAULT"

	StateNew           = "new"
	StateUnprocessable = "unprocessable"

	SourceParticipant = "PARTICIPANT"
	SourceController  = "CONTROLLER"

	SubtypeRelayed = "RELAYED_MESSAGE"

	LoadRebalance     = "LOAD_REBALANCE"
	RecoveryRebalance = "RECOVERY_REBALANCE"
)

// A Message is the common fields of a message. Zero values stand for absent
// fields.
type Message struct {
	ID, Type, Subtype     string
	Target, TargetSession string
	Source, SourceSession string
	Resource, Partition   string
	From, To              string
	Model, Factory        string
	Correlation           string
	Created               time.Time
	Timeout               time.Duration
	BucketSize            int
	// Batch names every partition of a batch message, and is nil in any other.
	Batch []string
	// Briefing is nil but in a transition that a controller is about to send. Parse leaves it out.
	Briefing *Briefing
}

// A Briefing is what a controller tells a Java handler about a transition, beyond what to do.
type Briefing struct {
	Group, Tag string // The resource's.
	// RebalanceType is LoadRebalance or RecoveryRebalance in FULL_AUTO, and else empty.
	RebalanceType string
	// Active counts the partition's active replicas, or is -1.
	Active int
}

// NewID returns a random UUID, which is what Java names its messages by.
func NewID() string {
	var b [16]byte
	_, _ = rand.Read(b[:])  // It never fails.
	b[6] = b[6]&0x0f | 0x40 // Version 4.
	b[8] = b[8]&0x3f | 0x80 // The variant of RFC 4122.
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// Parse reads a message. It validates nothing.
func Parse(r *helix.Record) Message {
	f := r.Simple
	m := Message{
		ID:            r.ID,
		Type:          f[FieldType],
		Subtype:       f[FieldSubtype],
		Target:        f[FieldTarget],
		TargetSession: f[FieldTargetSession],
		Source:        f[FieldSource],
		SourceSession: f[FieldSourceSession],
		Resource:      f[FieldResource],
		Partition:     f[FieldPartition],
		From:          f[FieldFrom],
		To:            f[FieldTo],
		Model:         f[FieldModel],
		Factory:       f[FieldFactory],
		Correlation:   f[FieldCorrelation],
		Created:       Time(r, FieldCreated),
		Timeout:       Duration(r, FieldTimeout),
		BucketSize:    rules.BucketSize(rules.FieldsOf(f)),
	}
	if list := r.Lists[FieldPartition]; len(list) > 0 && r.Bool(FieldBatch, false) {
		m.Batch = list
	}
	return m
}

// Partitions returns the partitions that the message is about.
func (m *Message) Partitions() []string {
	if m.Batch != nil {
		return m.Batch
	}
	return []string{m.Partition}
}

// Record returns the message as a new one to send. It gets a fresh id and the
// present time where it has none.
func (m *Message) Record() *helix.Record {
	r := helix.NewRecord(m.ID)
	if r.ID == "" {
		r.ID = NewID()
	}
	created := m.Created
	if created.IsZero() {
		created = time.Now()
	}
	set := func(name, value string) {
		if value != "" {
			r.Simple[name] = value
		}
	}
	set(FieldID, r.ID)
	set(FieldType, m.Type)
	set(FieldSubtype, m.Subtype)
	set(FieldState, StateNew)
	set(FieldTarget, m.Target)
	set(FieldTargetSession, m.TargetSession)
	set(FieldSource, m.Source)
	set(FieldSourceSession, m.SourceSession)
	set(FieldResource, m.Resource)
	set(FieldPartition, m.Partition)
	set(FieldFrom, m.From)
	set(FieldTo, m.To)
	set(FieldModel, m.Model)
	set(FieldFactory, m.Factory)
	set(FieldCorrelation, m.Correlation)
	set(FieldCreated, Millis(created))
	if m.Model != "" && m.Factory == "" {
		r.Simple[FieldFactory] = DefaultFactory
	}
	if m.Timeout > 0 {
		r.Simple[FieldTimeout] = strconv.FormatInt(max(m.Timeout.Milliseconds(), 1), 10)
	}
	if m.BucketSize > 0 {
		r.Simple[FieldBucketSize] = strconv.Itoa(m.BucketSize)
	}
	if b := m.Briefing; b != nil {
		set(FieldGroup, b.Group)
		set(FieldTag, b.Tag)
		set(FieldRebalanceType, b.RebalanceType)
		set(FieldActive, strconv.Itoa(b.Active))
	}
	if len(m.Batch) > 0 {
		r.Simple[FieldBatch] = "true"
		r.Simple[FieldPartition] = m.Batch[0]
		r.Lists[FieldPartition] = m.Batch
	}
	return r
}

// Transition returns the record that asks for m's transition. A Java participant
// needs the target, its session, the resource, partition, model and both states.
func Transition(m Message) *helix.Record {
	m.Type = TypeTransition
	r := m.Record()
	r.Simple[FieldRetries] = "3" // As Java's controller sends.
	return r
}

// Cancellation returns the record that cancels a pending transition.
func Cancellation(pending Message, source, sourceSession string) *helix.Record {
	m := Message{
		Type:          TypeCancellation,
		Source:        source,
		SourceSession: sourceSession,
		Target:        pending.Target,
		TargetSession: pending.TargetSession,
		Resource:      pending.Resource,
		Partition:     pending.Partition,
		From:          pending.From,
		To:            pending.To,
		Model:         pending.Model,
		Factory:       pending.Factory,
	}
	return m.Record()
}

// IsNew reports whether nobody has taken the message up yet.
func IsNew(r *helix.Record) bool {
	state := r.Simple[FieldState]
	return state == "" || strings.EqualFold(state, StateNew)
}

// Millis returns a time as Helix stores it.
func Millis(t time.Time) string { return strconv.FormatInt(t.UnixMilli(), 10) }

// Time reads a timestamp. It is zero if the field is absent or not positive.
func Time(r *helix.Record, name string) time.Time {
	if ms := r.Int(name, 0); ms > 0 {
		return time.UnixMilli(ms)
	}
	return time.Time{}
}

// Duration reads a span of milliseconds. It is zero for Java's -1, which means
// none, and for a span too long to hold.
func Duration(r *helix.Record, name string) time.Duration {
	ms := r.Int(name, 0)
	d := time.Duration(ms) * time.Millisecond
	overflowed := d.Milliseconds() != ms
	if ms <= 0 || overflowed {
		return 0
	}
	return d
}
