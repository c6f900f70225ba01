package broker

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/sql"
	"github.com/strand/strand/routing"
)

// The query options that the broker acts on. Any other is for the servers.
const (
	optionApplication   = "applicationName"
	optionClientID      = "clientQueryId"
	optionCursor        = "getCursor"
	optionDatabase      = "database"
	optionDropResults   = "dropResults"
	optionFederate      = "enableMultiClusterRouting"
	optionFixedReplica  = "useFixedReplica"
	optionIgnoreMissing = "ignoreMissingSegments"
	optionMultiStage    = "useMultistageEngine"
	optionPools         = "orderedPreferredPools"
	optionReplicaGroups = "numReplicaGroupsToQuery"
	optionSampler       = "sampler"
	optionServerBytes   = "maxServerResponseSizeBytes"
	optionTimeout       = "timeoutMs"
	optionTotalBytes    = "maxQueryResponseSizeBytes"
	optionTrace         = "trace"
)

// queryOptions are one query's, by the names that Pinot gives them.
type queryOptions map[string]string

// mergeOptions joins a request's options with those of its SQL, which outrank them.
func mergeOptions(ofRequest, ofSQL map[string]string) queryOptions {
	merged := make(queryOptions, len(ofRequest)+len(ofSQL))
	for name, value := range ofRequest {
		merged[sql.OptionName(name)] = value
	}
	maps.Copy(merged, ofSQL)
	return merged
}

// is reads a boolean as Pinot does: anything but "true" is false.
func (o queryOptions) is(name string) bool {
	return strings.EqualFold(o[name], "true")
}

// text is the form that an HTTP request has. That has no escapes, so a separator
// in one option would make up another, which no guard has seen.
func (o queryOptions) text() (string, error) {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if strings.ContainsAny(name+o[name], ";=") {
			return "", query.Errorf(query.Invalid, "option %.40q cannot be forwarded with ; or = in it", name)
		}
		pairs = append(pairs, name+"="+o[name])
	}
	return strings.Join(pairs, ";"), nil
}

// wishes are the options that the broker itself acts on. A zero was not set.
type wishes struct {
	timeout       time.Duration
	size          sizeLimit
	federate      routing.Switch
	fixedReplica  routing.Switch
	replicaGroups int
	pools         []int
}

func (o queryOptions) wishes() (wishes, error) {
	read := optionReader{options: o}
	const longest = int64(math.MaxInt64 / 2 / time.Millisecond)
	w := wishes{
		timeout:       time.Duration(min(read.positive(optionTimeout), longest)) * time.Millisecond,
		size:          sizeLimit{eachServer: read.positive(optionServerBytes), total: read.positive(optionTotalBytes)},
		federate:      read.toggle(optionFederate),
		fixedReplica:  read.toggle(optionFixedReplica),
		replicaGroups: int(min(read.positive(optionReplicaGroups), math.MaxInt32)),
		pools:         read.numbers(optionPools),
	}
	if o.is(optionCursor) {
		return w, query.Errorf(query.Invalid, "this broker keeps no cursors; page with LIMIT and OFFSET")
	}
	return w, read.err
}

// An optionReader keeps the error of the last option that it could not read.
type optionReader struct {
	options queryOptions
	err     error
}

func (r *optionReader) refuse(name, expected string) {
	r.err = query.Errorf(query.Invalid, "option %s is %.40q, and must be %s", name, r.options[name], expected)
}

func (r *optionReader) positive(name string) int64 {
	text, set := r.options[name]
	if !set {
		return 0
	}
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || n <= 0 {
		r.refuse(name, "a whole number above 0")
		return 0
	}
	return n
}

// toggle refuses what Pinot would take for false. A query that says
// enableMultiClusterRouting=yes must not be answered from one cluster.
func (r *optionReader) toggle(name string) routing.Switch {
	text, set := r.options[name]
	if !set {
		return 0
	}
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true":
		return routing.On
	case "false":
		return routing.Off
	}
	r.refuse(name, "true or false")
	return 0
}

func (r *optionReader) numbers(name string) []int {
	var numbers []int
	for text := range strings.FieldsFuncSeq(r.options[name], func(c rune) bool { return c == '|' }) {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil {
			r.refuse(name, "numbers between bars, such as 1|2")
			return nil
		}
		numbers = append(numbers, n)
	}
	return numbers
}
