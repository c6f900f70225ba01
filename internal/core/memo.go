package core

import "sync"

// A Memo holds, by absolute path, the data of write-once nodes that this process
// is creating, so that its own spectator need not read them back. Reading back
// its messages would be half of the reads that a controller causes.
type Memo struct{ data sync.Map }

// Note remembers a node's data. Call it before the node is created.
func (m *Memo) Note(path string, data []byte) { m.data.Store(path, data) }

// Take returns what was noted of a node, and forgets it.
func (m *Memo) Take(path string) ([]byte, bool) {
	noted, _ := m.data.LoadAndDelete(path)
	data, ok := noted.([]byte)
	return data, ok
}

// Clear forgets the nodes that were never taken.
func (m *Memo) Clear() { m.data.Clear() }
