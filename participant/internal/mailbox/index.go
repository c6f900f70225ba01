package mailbox

import (
	"maps"
	"slices"
	"sync"
)

// unread is the version of a message that has not been read.
const unread = -1

// An index is what is known of the names in the queue, from listings, events and reads.
// It does no I/O, and is safe for concurrent use. The zero value is empty.
//
// A name can come back: a controller repeats a relayed message under the same one. Events
// arrive before any later reply, so whatever befalls a name while it is being read is known
// by the time that the read is judged.
type index struct {
	mu sync.Mutex
	// versions has the zxid of each message's last change as of when it was read, or unread.
	versions map[string]int64
	// toRead is those of the names that may stand for a message that has not been returned.
	toRead map[string]struct{}
}

// created is told of an event, or of a message that is to count as new.
func (x *index) created(name string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.addUnread(name)
}

// deleted is told of an event.
func (x *index) deleted(name string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.remove(name)
}

// recheck has those of some names read again that are not known to be gone.
func (x *index) recheck(names []string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, name := range names {
		if _, known := x.versions[name]; known {
			x.addToRead(name)
		}
	}
}

// listed is told of a sorted listing. An unread name that this lacks may be newer, and so stays.
func (x *index) listed(listing []string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, name := range listing {
		if _, known := x.versions[name]; !known {
			x.addUnread(name)
		}
	}
	if len(x.versions) == len(listing) {
		return
	}
	for name, version := range x.versions {
		if _, isListed := slices.BinarySearch(listing, name); !isListed && version != unread {
			x.remove(name)
		}
	}
}

// takeToRead returns the names to read. The results go to [index.keepNew].
func (x *index) takeToRead() []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	names := slices.Collect(maps.Keys(x.toRead))
	x.toRead = nil
	return names
}

// keepNew takes what was read of each name, which is nil where that was gone. It returns
// the messages that it has not returned before.
func (x *index) keepNew(names []string, read []*Message) []*Message {
	x.mu.Lock()
	defer x.mu.Unlock()
	var messages []*Message
	for i, name := range names {
		version, known := x.versions[name]
		_, again := x.toRead[name]
		switch {
		case again || !known:
			// It has changed since it was taken, so this read may be out of date.
		case read[i] == nil:
			x.remove(name)
		case read[i].modified != version:
			x.versions[name] = read[i].modified
			messages = append(messages, read[i])
		}
	}
	return messages
}

func (x *index) len() int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.versions)
}

func (x *index) hasToRead() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.toRead) > 0
}

// countSettled returns how many messages have been read, and have not changed since.
func (x *index) countSettled() int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.versions) - len(x.toRead)
}

// The methods below are called with the lock held.

func (x *index) addUnread(name string) {
	if x.versions == nil {
		x.versions = map[string]int64{}
	}
	x.versions[name] = unread
	x.addToRead(name)
}

func (x *index) addToRead(name string) {
	if x.toRead == nil {
		x.toRead = map[string]struct{}{}
	}
	x.toRead[name] = struct{}{}
}

func (x *index) remove(name string) {
	delete(x.toRead, name)
	delete(x.versions, name)
	if len(x.versions) == 0 { // A map never gives back the memory of a burst.
		x.versions = nil
	}
}
