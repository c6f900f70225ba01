package participant

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/participant/internal/executor"
	"github.com/strand/strand/participant/internal/live"
	"github.com/strand/strand/participant/internal/mailbox"
	"github.com/strand/strand/participant/internal/replica"
	"github.com/strand/strand/participant/internal/tenant"
)

// An Option configures a [Participant].
type Option func(*settings)

const (
	defaultWorkers     = 40
	defaultStopTimeout = 10 * time.Second
)

// settings do not change once the options have been applied.
type settings struct {
	application    *application
	edits          []instanceconfig.Edit
	capabilities   *capability.Registry
	liveFields     map[string]string
	limits         executor.Limits
	stopTimeout    time.Duration
	storage        rules.Storage
	inventory      func(context.Context) ([]Copy, error) // Nil without WithInventory.
	readiness      bool
	takeoverWait   *time.Duration // Nil for the default, which depends on the session.
	leaveNotice    time.Duration  // Negative until an option or the default sets it.
	broker         bool
	selfAssignment *bool // Nil for the default, which depends on the cluster.

	// ownConfig is the fields of the instance config that the participant keeps as
	// they are. It is made from the other settings.
	ownConfig *helix.Record
	// problems is what is wrong with the options.
	problems []error
}

func newSettings(id string, opts []Option) (*settings, error) {
	s := &settings{
		application: newApplication(),
		liveFields:  map[string]string{},
		storage:     rules.Local,
		leaveNotice: -1,
		stopTimeout: defaultStopTimeout,
		limits: executor.Limits{
			Workers:   defaultWorkers,
			Resources: map[string]int{},
			Hops:      map[helix.Hop]int{},
		},
	}
	for _, opt := range opts {
		opt(s)
	}
	if s.broker {
		s.edits = append(s.edits, tenant.BareHost)
	}
	if s.leaveNotice < 0 {
		s.leaveNotice = s.defaultNotice()
	}
	own, err := s.ownFields(id)
	s.ownConfig = own
	s.problems = append(s.problems, err)
	return s, errors.Join(s.problems...)
}

func (s *settings) defaultNotice() time.Duration {
	if s.broker {
		return brokerNotice
	}
	return 0
}

// require notes a problem unless ok.
func (s *settings) require(ok bool, format string, args ...any) {
	if !ok {
		s.problems = append(s.problems, fmt.Errorf("%w: %s", helix.ErrInvalid, fmt.Sprintf(format, args...)))
	}
}

// WithModel handles the transitions of the named state model, whose definition
// is read from the cluster. Transitions of a model without a handler wait in the
// queue, and [Status.Err] names the model. Each is deleted after ten minutes, and the
// controller sends it again if it still wants it.
func WithModel(model string, handler Handler) Option {
	return WithModelFactory(model, message.DefaultFactory, handler)
}

// WithModelFactory is [WithModel] for resources whose ideal state names a
// STATE_MODEL_FACTORY_NAME other than DEFAULT.
func WithModelFactory(model, name string, handler Handler) Option {
	return func(s *settings) {
		s.problems = append(s.problems, helix.CheckName(model))
		s.require(name != "", "the factory name for state model %q is empty", model)
		s.require(handler != nil, "the handler for state model %q is nil", model)
		s.require(!s.application.HandlesModel(model, name), "state model %q has two handlers", model)
		s.application.transitions[factory{model: model, name: name}] = handler
	}
}

// WithReset sets what to do when replicas fall back to their initial state
// without a transition: when the session or the live node is lost, and on Close.
// It is called for each replica in another state, for several at once, as soon as
// that replica's own handlers have returned. The participant rejoins only once all
// calls have returned or are stuck.
//
// A replica whose handler was cut short is in ERROR, whatever it was before, so
// release what the partition holds without regard to the state.
func WithReset(reset func(Replica)) Option {
	return func(s *settings) {
		s.application.reset = nil
		if reset != nil {
			s.application.reset = func(r replica.Entry) { reset(publicReplica(r)) }
		}
	}
}

// WithStopTimeout sets how long a handler may run on after its context has ended. The default
// is 10 seconds. A reset, which has no context, may take three times as long in all.
//
// A callback that takes longer is stuck. [Status.Err] is a [helix.ErrStuck] until it returns,
// and its result is ignored. It gives up its worker, and the participant goes on without it,
// into a new session too. Its replica is in ERROR meanwhile, and gets no transition,
// warm-up or reset.
func WithStopTimeout(d time.Duration) Option {
	return func(s *settings) {
		s.require(d > 0, "the stop timeout is %v", d)
		s.stopTimeout = d
	}
}

// WithMessageHandler handles messages of one type, normally [UserMessage].
// A message without a handler is deleted after two seconds at most, with an error as
// its reply, and counts in [Status.Refused].
func WithMessageHandler(messageType string, handler MessageHandler) Option {
	return func(s *settings) {
		usable := messageType != "" && !mailbox.Reserved(messageType)
		s.require(usable, "message type %q is empty or the protocol's own", messageType)
		s.require(handler != nil, "the handler for message type %q is nil", messageType)
		s.require(s.application.messageTypes[messageType] == nil, "message type %q has two handlers", messageType)
		s.application.messageTypes[messageType] = handler
	}
}

// WithSubtypeHandler handles one subtype of [UserMessage], in place of that type's
// handler.
func WithSubtypeHandler(subtype string, handler MessageHandler) Option {
	return func(s *settings) {
		s.require(subtype != "", "a message subtype is empty")
		s.require(handler != nil, "the handler for message subtype %q is nil", subtype)
		s.require(s.application.subtypes[subtype] == nil, "message subtype %q has two handlers", subtype)
		s.application.subtypes[subtype] = handler
	}
}

// WithConfig edits the instance's config each time it goes live, in the same
// transaction. Nothing is written if nothing differs. While it is live, an
// address that the edits set is restored if someone changes it. If they ask for a
// change of operation that is refused, the instance keeps the one that is stored.
//
// A service declares its size with [instanceconfig.Capacity], or with
// [instanceconfig.SeedCapacity] if an operator's value is to outlast a restart.
func WithConfig(edits ...instanceconfig.Edit) Option {
	return func(s *settings) {
		for _, edit := range edits {
			s.require(edit != nil, "a config edit is nil")
			if edit != nil {
				s.edits = append(s.edits, edit)
			}
		}
	}
}

// WithCapabilities advertises what this build can do, in the instance's config
// and its live node, and restores the config's copy if someone changes it.
func WithCapabilities(registry *capability.Registry) Option {
	return func(s *settings) {
		s.require(registry != nil, "the capability registry is nil")
		s.capabilities = registry
	}
}

// WithLiveField adds a simple field to the live node. Its name cannot be one that
// Helix or Strand sets.
func WithLiveField(name, value string) Option {
	return func(s *settings) {
		s.require(name != "" && !live.Reserved(name), "live field %q is empty or the protocol's own", name)
		s.liveFields[name] = value
	}
}

// WithRebuildable declares that the service can rebuild any replica by itself, from
// shared storage or a log, or that it keeps no data. When a partition's holders are all
// lost, Strand's controller then gives it to this instance at once.
//
// Without it the service is taken to keep its data on its own disk, and such a partition
// waits for a holder to return.
func WithRebuildable() Option {
	return func(s *settings) {
		s.storage = rules.Rebuildable
		s.liveFields[field.Rebuildable] = rules.RebuildableFormat
	}
}

// WithReadiness marks the instance as not serving as it goes live, and clears
// the mark once each replica assigned to it is loaded or in ERROR. Pinot's
// brokers and Strand's routers send no queries to a marked instance, except that
// Strand's do for a top state such as MASTER. See [Participant.WaitServing].
//
// It does not wait for a replica whose partition awaits a lost holder, or whose
// handler has returned [ErrNoData]. Until the instance serves, it reads the ideal
// states through a second session.
func WithReadiness() Option {
	return func(s *settings) { s.readiness = true }
}

// WithWorkers limits the transitions that run at once. The default is 40. A
// quarter of them is kept from loads, the transitions out of the initial state,
// so that a promotion finds a worker unless there is only one. Messages and
// warm-ups each have as many workers again. The last tenth of the loads' workers
// goes only to resources that have no load running.
func WithWorkers(n int) Option {
	return func(s *settings) {
		s.require(n > 0, "the number of workers is %d", n)
		s.limits.Workers = n
	}
}

// WithResourceWorkers gives one resource's transitions n workers of their own, of
// which a quarter is kept from loads as under [WithWorkers].
func WithResourceWorkers(resource string, n int) Option {
	return func(s *settings) {
		s.require(n > 0, "the number of workers for resource %q is %d", resource, n)
		s.limits.Resources[resource] = n
	}
}

// WithTransitionWorkers gives one kind of transition n workers of its own, for
// all resources. It takes precedence over [WithResourceWorkers].
func WithTransitionWorkers(from, to string, n int) Option {
	return func(s *settings) {
		s.require(n > 0, "the number of workers for %s-%s is %d", from, to, n)
		s.limits.Hops[helix.Hop{From: from, To: to}] = n
	}
}

// WithTakeoverWait sets how long to wait for the live node of an earlier process
// to go, before reporting an [ErrDuplicate]. The default is the session timeout
// plus five seconds.
func WithTakeoverWait(d time.Duration) Option {
	return func(s *settings) {
		s.require(d >= 0, "the takeover wait is %v", d)
		s.takeoverWait = &d
	}
}

// WithLeaveNotice sets how long [Participant.Leave] goes on serving after it has
// told routers to turn away, so that they can hear of it. A second is usually
// enough. The default is none, or two seconds with [WithBrokerRole].
func WithLeaveNotice(d time.Duration) Option {
	return func(s *settings) {
		s.require(d >= 0, "the leave notice is %v", d)
		s.leaveNotice = d
	}
}
