package routing

import "time"

// WaitForHooks has the router wait for its hooks however long they take, so that a test
// can hold a build in one. Call it before Start.
func (r *ClusterRouter) WaitForHooks() { r.hooks.monitor.Patience = time.Hour }

// AuditEvery sets the time between two checks for frozen views. Call it before Start.
func (r *ClusterRouter) AuditEvery(pause time.Duration) { r.auditor.pause = pause }
