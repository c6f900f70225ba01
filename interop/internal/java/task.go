//go:build interop

package java

import "context"

// A TaskWorker is a participant that runs only tasks of Helix's Task framework, as
// Pinot's minions do. It stays until its peer ends.
type TaskWorker struct{ member Member }

// StartTaskWorker adds an instance with the tag "worker", and starts it.
func (c Cluster) StartTaskWorker(ctx context.Context, instance string) (TaskWorker, error) {
	if err := c.AddInstance(ctx, instance); err != nil {
		return TaskWorker{}, err
	}
	if err := c.AddInstanceTag(ctx, instance, "worker"); err != nil {
		return TaskWorker{}, err
	}
	m, err := c.startMember(ctx, "startTaskWorker", instance, args{}, nil)
	return TaskWorker{m}, err
}

// Submit starts a workflow of one job, whose one task succeeds.
func (w TaskWorker) Submit(ctx context.Context, workflow string) error {
	return w.member.do(ctx, "submitWorkflow", args{"workflow": workflow})
}

// State is that of a workflow, such as COMPLETED, or "" if no controller has begun it.
func (w TaskWorker) State(ctx context.Context, workflow string) (string, error) {
	return ask[string](ctx, w.member.peer, "workflowState", w.member.scoped(args{"workflow": workflow}))
}
