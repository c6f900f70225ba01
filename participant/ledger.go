package participant

import (
	"maps"
	"strconv"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
)

// A header is the simple fields of a resource's record. It is not changed once
// made.
type header map[string]string

func (h header) with(field, value string) header {
	h = maps.Clone(h)
	h[field] = value
	return h
}

// A ledger is the records that a term alone writes: its current states and
// warm-ups. It holds them whole, so any number of changes to one record cost one
// write and no read.
type ledger struct {
	sheets map[string]*sheet // By path.
	dirty  map[string]*sheet
}

// A sheet is one resource's record, in one node or in buckets beneath it.
type sheet struct {
	header     header
	bucketSize int
	size       int // Partitions, in all pages.
	head       page
	buckets    map[string]*page
}

// A page is one node.
type page struct {
	entries       map[string]map[string]string
	stored, dirty bool
}

// A draft is a node to write. A nil record deletes it.
type draft struct {
	sheet, path string
	record      *helix.Record
	stored      bool
}

// put replaces a partition's entry, or removes it if fields is nil. The header is
// asked for only if the record is new.
func (l *ledger) put(path, partition string, fields map[string]string, newHeader func() header) error {
	s := l.sheets[path]
	if s == nil {
		if fields == nil {
			return nil
		}
		s = &sheet{header: newHeader(), buckets: map[string]*page{}}
		s.bucketSize, _ = strconv.Atoi(s.header[layout.BucketSizeField]) // Like Java, take nonsense for none.
	}
	p, err := s.pageOf(partition)
	if err != nil {
		return err
	}
	if _, had := p.entries[partition]; had {
		delete(p.entries, partition)
		s.size--
	} else if fields == nil {
		return nil
	}
	if fields != nil {
		if p.entries == nil {
			p.entries = map[string]map[string]string{}
		}
		p.entries[partition] = fields
		s.size++
	}
	// The head is rewritten with each bucket, for readers that watch only it.
	p.dirty, s.head.dirty = true, true
	if l.sheets == nil {
		l.sheets, l.dirty = map[string]*sheet{}, map[string]*sheet{}
	}
	l.sheets[path], l.dirty[path] = s, s
	return nil
}

func (s *sheet) pageOf(partition string) (*page, error) {
	if s.bucketSize <= 0 {
		return &s.head, nil
	}
	name, err := layout.Bucket(partition, s.bucketSize)
	if err == nil && s.buckets[name] == nil {
		s.buckets[name] = new(page)
	}
	return s.buckets[name], err
}

// take returns what has changed since the last call, in an order that can be
// written.
func (l *ledger) take() (drafts []draft) {
	for path, s := range l.dirty {
		if s.size > 0 {
			drafts = s.draft(drafts, path, path, &s.head, true)
		}
		for name, p := range s.buckets {
			drafts = s.draft(drafts, path, core.Join(path, name), p, len(p.entries) > 0)
			if len(p.entries) == 0 {
				delete(s.buckets, name)
			}
		}
		if s.size == 0 {
			drafts = s.draft(drafts, path, path, &s.head, false)
			delete(l.sheets, path)
		}
	}
	clear(l.dirty)
	return drafts
}

func (s *sheet) draft(drafts []draft, sheetPath, path string, p *page, keep bool) []draft {
	if !p.dirty || !keep && !p.stored {
		return drafts
	}
	d := draft{sheet: sheetPath, path: path, stored: p.stored}
	if keep {
		// Java's participants give buckets the resource's id too.
		_, resource := core.Split(sheetPath)
		d.record = &helix.Record{ID: resource, Simple: s.header, Maps: maps.Clone(p.entries)}
	}
	p.stored, p.dirty = keep, false
	return append(drafts, d)
}

// redo has the next take return the whole of a record again.
func (l *ledger) redo(path string) {
	if s := l.sheets[path]; s != nil {
		l.dirty[path], s.head.dirty = s, true
		for _, p := range s.buckets {
			p.dirty = true
		}
	}
}
