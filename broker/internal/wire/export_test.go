package wire

// Servers returns how many servers a pool keeps anything for.
func Servers(p *Pool) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.servers)
}

// Unanswered counts the calls on the connections that take requests.
func Unanswered(p *Pool) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	calls := 0
	for _, s := range p.servers {
		for _, c := range s.conns {
			calls += len(c.calls)
		}
	}
	return calls
}
