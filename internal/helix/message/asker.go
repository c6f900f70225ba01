package message

// maxUnawaited is the length of queue up to which a sender that has been away still gets
// replies. One that is only between sessions awaits them. But in the queue of one that is
// dead they would pile up, and a Java member that has restarted never deletes them.
const maxUnawaited = 100

// An Asker is what is known of a member that has asked for replies.
type Asker struct {
	// Queued is the length of its queue.
	Queued int
	// LiveSince is the transaction that made it live, or 0 if it is not.
	LiveSince int64
}

// TakesReply reports whether to answer the message that the transaction asked created.
func (a Asker) TakesReply(asked int64) bool {
	liveThroughout := a.LiveSince != 0 && a.LiveSince < asked
	return liveThroughout || a.Queued < maxUnawaited
}
