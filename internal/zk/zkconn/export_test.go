package zkconn

// Abort acts as if the link had met a fault that no new session can mend.
func (l *Link) Abort(fault error) { l.abort(fault) }
