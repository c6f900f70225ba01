package controller

// outage says why the controller's own link is not connected. It returns nil if
// it is, or if there is none yet.
func (b *board) outage() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.own == nil {
		return nil
	}
	return b.own.Link().Outage()
}
