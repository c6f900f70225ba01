package participant

import "github.com/strand/strand/internal/core"

// outage says why the participant's own link is not connected. It returns nil if
// it is, or if there is none yet.
func (b *board) outage() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.client == nil {
		return nil
	}
	return (*core.Client)(b.client).Link().Outage()
}
