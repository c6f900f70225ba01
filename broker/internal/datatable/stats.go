package datatable

// Stats is what a server says of its work, or the sum over several servers.
type Stats struct {
	DocsScanned              int64
	TotalDocs                int64
	EntriesScannedInFilter   int64
	EntriesScannedPostFilter int64

	// SegmentsQueried counts those that the server had, optional ones included.
	SegmentsQueried            int64
	SegmentsProcessed          int64
	SegmentsMatched            int64
	ConsumingSegmentsQueried   int64
	ConsumingSegmentsProcessed int64
	ConsumingSegmentsMatched   int64
	SegmentsPrunedByServer     int64
	SegmentsPrunedInvalid      int64
	SegmentsPrunedByLimit      int64
	SegmentsPrunedByValue      int64
	ExplainEmptyFilterSegments int64
	ExplainMatchAllSegments    int64

	ThreadCPUNanos              int64
	SystemCPUNanos              int64
	SerializationCPUNanos       int64
	ThreadAllocatedBytes        int64
	SerializationAllocatedBytes int64

	// FreshnessMillis is the time, since the epoch, up to which every consuming
	// segment has read. It is 0 if no server named one.
	FreshnessMillis int64

	// GroupsLimitReached means that groups were dropped, so the answer is partial.
	GroupsLimitReached        bool
	GroupsWarningLimitReached bool
	GroupsTrimmed             bool
	// EndedEarly means that a server of Pinot 1.6 or later did not read all that
	// it should have, so the answer is partial.
	EndedEarly bool
}

// Add counts another server's work in.
func (s *Stats) Add(other Stats) {
	for key := range lastKey + 1 {
		if sum := s.counter(key); sum != nil {
			*sum += *other.counter(key)
		}
	}
	if s.FreshnessMillis == 0 || other.FreshnessMillis != 0 && other.FreshnessMillis < s.FreshnessMillis {
		s.FreshnessMillis = other.FreshnessMillis
	}
	s.GroupsLimitReached = s.GroupsLimitReached || other.GroupsLimitReached
	s.GroupsWarningLimitReached = s.GroupsWarningLimitReached || other.GroupsWarningLimitReached
	s.GroupsTrimmed = s.GroupsTrimmed || other.GroupsTrimmed
	s.EndedEarly = s.EndedEarly || other.EndedEarly
}

// counter returns the field for a key of the metadata whose values add up, or nil.
func (s *Stats) counter(key int) *int64 {
	switch key {
	case 2:
		return &s.DocsScanned
	case 3:
		return &s.EntriesScannedInFilter
	case 4:
		return &s.EntriesScannedPostFilter
	case 5:
		return &s.SegmentsQueried
	case 6:
		return &s.SegmentsProcessed
	case 7:
		return &s.SegmentsMatched
	case 8:
		return &s.ConsumingSegmentsQueried
	case 10:
		return &s.TotalDocs
	case 17:
		return &s.ThreadCPUNanos
	case 18:
		return &s.SystemCPUNanos
	case 19:
		return &s.SerializationCPUNanos
	case 20:
		return &s.SegmentsPrunedByServer
	case 21:
		return &s.SegmentsPrunedInvalid
	case 22:
		return &s.SegmentsPrunedByLimit
	case 23:
		return &s.SegmentsPrunedByValue
	case 24:
		return &s.ExplainEmptyFilterSegments
	case 25:
		return &s.ExplainMatchAllSegments
	case 26:
		return &s.ConsumingSegmentsProcessed
	case 27:
		return &s.ConsumingSegmentsMatched
	case 36:
		return &s.ThreadAllocatedBytes
	case 37:
		return &s.SerializationAllocatedBytes
	default:
		return nil
	}
}
