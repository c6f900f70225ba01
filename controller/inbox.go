package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/roster"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
)

// refusalShown is how long a refused message stays among the problems. It is gone from the
// queue by then, so nothing else would take the report down.
const refusalShown = 10 * time.Minute

var (
	ownQueue       = subject{aspect: "queue"}
	refusedMessage = subject{aspect: "message"}
)

// drainOwnQueue returns a write for each message to the controller, which acts on it,
// answers it and deletes it.
func (t *term) drainOwnQueue() []write {
	if !t.refusedUntil.IsZero() && !t.refusedUntil.After(t.shared.Now) {
		t.refusedUntil = time.Time{}
		t.board.report(refusedMessage, nil)
	}
	ids := t.snap.Records(layout.ControllerMessages).Names()
	if len(ids) == 0 {
		t.board.report(ownQueue.writing(), nil)
	}
	if len(ids) == 0 || t.failed[ownQueue] {
		return nil // After a failure, the retry's time has not come.
	}
	inbox := &inbox{term: t, askers: map[string]*message.Asker{}}
	writes := make([]write, len(ids))
	for i, id := range ids {
		writes[i] = inbox.take(id)
	}
	return writes
}

// An inbox handles the messages of one pass, side by side.
type inbox struct {
	*term
	// editing is held while an instance's config is edited. A failing disk makes a request for
	// each partition, and those would else all conflict with each other.
	editing sync.Mutex

	counting sync.Mutex                // Guards askers.
	askers   map[string]*message.Asker // By the path of the queue, with this pass's replies counted.
}

func (in *inbox) take(id string) write {
	path := layout.ControllerMessages.Child(id)
	var refusal error
	prepare := func(ctx context.Context) ([]zkconn.Op, error) {
		request, stat, err := in.read(ctx, path)
		if isMissing(err) || interrupted(ctx, err) {
			return nil, err
		}
		if err != nil {
			refusal = err
			return []zkconn.Op{in.fence.remove(path)}, nil
		}
		result, err := in.handle(ctx, request)
		if interrupted(ctx, err) || errors.Is(err, helix.ErrConflict) {
			return nil, err
		}
		refusal = err
		reply, err := in.reply(ctx, request, stat.Czxid, result, refusal)
		return append(reply, in.fence.remove(path)), err
	}
	report := func() {
		if refusal == nil {
			return
		}
		in.board.report(refusedMessage, nil) // So that this one is logged too.
		in.board.report(refusedMessage, fmt.Errorf("message %s to the controller was refused: %w", id, refusal))
		in.refusedUntil = in.shared.Now.Add(refusalShown)
	}
	return write{about: ownQueue, mayBeGone: true, prepare: prepare, onSuccess: report}
}

// handle does what a message asks, and returns the result to answer with.
func (in *inbox) handle(ctx context.Context, request *helix.Record) (map[string]string, error) {
	m := message.Parse(request)
	switch m.Type {
	case message.TypeNoOp, message.TypeSessionChange:
		return nil, nil // They ask the controller to look again, as it does on every change.
	case message.TypeReply:
		in.board.log.Info("discarding a reply to an earlier leader", zap.String("source", m.Source))
		return nil, nil
	}
	if expiry := message.Duration(request, message.FieldExpiry); expiry > 0 && time.Since(m.Created) > expiry {
		return nil, fmt.Errorf("%s from %q has expired", m.Type, m.Source)
	}
	switch m.Type {
	case message.TypeController:
		return map[string]string{"ControllerResult": fmt.Sprintf("received %s from %s", m.ID, m.Source)}, nil
	case message.TypeErrorReport:
		return nil, in.disable(ctx, &m, request.Simple[message.FieldAction])
	default:
		return nil, fmt.Errorf("only a Java controller can handle the type %q, which %q sent", m.Type, m.Source)
	}
}

// disable grants a participant's request. That may be addressed to an earlier leader's session,
// but the fault that it reports does not end with a term.
func (in *inbox) disable(ctx context.Context, m *message.Message, action string) error {
	var edit instanceconfig.Edit
	switch action {
	case message.DisableInstance:
		edit = rules.DisableOnRequest(in.shared.Now)
	case message.DisablePartition:
		edit = instanceconfig.DisablePartitions(m.Resource, m.Partition)
	default:
		// Java's controller does nothing for DISABLE_RESOURCE either, but answers that it has.
		return fmt.Errorf("%q asks for %q, and a controller disables only an instance or a partition", m.Source, action)
	}
	if err := helix.CheckName(m.Source); err != nil {
		return fmt.Errorf("its sender: %w", err)
	}

	in.editing.Lock()
	defer in.editing.Unlock()
	path := layout.InstanceConfigs.Child(m.Source)
	before, stat, err := in.read(ctx, path)
	if err != nil {
		return err
	}
	config := before.Clone()
	if err := edit(config); err != nil {
		return err
	}
	check := roster.NewCheck(in.cluster, in.fence.session)
	if err := check.Change(ctx, m.Source, before, config); err != nil {
		return fmt.Errorf("%q asks for %s: %w", m.Source, action, err)
	}
	set, err := in.overwrite(path, config, stat)
	if err != nil {
		return err
	}
	in.board.log.Warn("disabling at a participant's request", zap.String("source", m.Source),
		zap.String("action", action), zap.String("resource", m.Resource), zap.String("partition", m.Partition))
	err = in.fence.commit(ctx, append(check.Guards(), set))
	_, refused := errors.AsType[*zktxn.Refusal](err)
	if refused && (isMissing(err) || errors.Is(err, helix.ErrExists)) {
		return helix.ErrConflict // A node has come or gone since the check, which is to be made anew.
	}
	return err
}

// reply returns the operation that answers a message, if its sender wants an answer and is a
// participant with a queue. A controller that asked has ceased to lead, and would not get it.
func (in *inbox) reply(
	ctx context.Context,
	request *helix.Record,
	asked int64,
	result map[string]string,
	failure error,
) ([]zkconn.Op, error) {
	m := message.Parse(request)
	sourceType := cmp.Or(request.Simple[message.FieldSourceType], message.SourceParticipant)
	// The sender may belong to another cluster in the same ZooKeeper.
	cluster := cmp.Or(request.Simple[message.FieldSourceCluster], in.cluster.Name())
	wanted := m.WantsReply() && sourceType == message.SourceParticipant
	addressable := helix.CheckName(m.Source) == nil && helix.CheckName(cluster) == nil
	if !wanted || !addressable {
		return nil, nil
	}
	senders := in.cluster.Client().Cluster(cluster)
	queue := layout.Messages(m.Source)
	takes, err := in.countReply(ctx, senders, m.Source, asked)
	if err != nil || !takes {
		return nil, zkconn.Ignore(err, helix.ErrNotFound)
	}

	outcome := message.Outcome{Result: result}
	if failure != nil {
		outcome.Failure = failure.Error()
	}
	r := m.Reply(in.name, message.SourceController, m.Source, outcome)
	path := layout.Abs(senders, queue.Child(r.ID))
	data, err := in.cluster.Codec().Encode(path, r)
	return []zkconn.Op{zkconn.CreateOp(path, data, zkconn.Persistent)}, err
}

// countReply reports whether a participant takes one more reply, and if so counts it.
// Asked is the transaction that created its message.
func (in *inbox) countReply(ctx context.Context, cluster *core.Cluster, id string, asked int64) (bool, error) {
	in.counting.Lock()
	defer in.counting.Unlock()
	queuePath := layout.Abs(cluster, layout.Messages(id))
	asker := in.askers[queuePath]
	if asker == nil {
		queue, err := in.fence.session.Stat(ctx, queuePath)
		if err != nil {
			return false, err
		}
		live, err := in.fence.session.Stat(ctx, layout.Abs(cluster, layout.LiveInstances.Child(id)))
		if zkconn.Ignore(err, helix.ErrNotFound) != nil {
			return false, err
		}
		asker = &message.Asker{Queued: int(queue.NumChildren), LiveSince: live.Czxid}
		in.askers[queuePath] = asker
	}
	if !asker.TakesReply(asked) {
		return false, nil
	}
	asker.Queued++
	return true, nil
}
