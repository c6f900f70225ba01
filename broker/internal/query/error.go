package query

import "fmt"

// A Code is one of Pinot's query error codes.
type Code int

// The codes that a broker gives or acts on.
const (
	BadJSON            Code = 100
	BadSQL             Code = 150
	AccessDenied       Code = 180
	NoTable            Code = 190
	TableDisabled      Code = 191
	ExecutionFailed    Code = 200
	ServerShuttingDown Code = 210
	ServerOverloaded   Code = 211
	ServerLacksTable   Code = 230
	SegmentsMissing    Code = 235
	QueueTimeout       Code = 240
	OverResourceLimit  Code = 245
	ExecutionTimeout   Code = 250
	SegmentUnavailable Code = 305
	BrokerTimeout      Code = 400
	NotAssigned        Code = 410
	NoBroker           Code = 420
	SendFailed         Code = 425
	ServerSilent       Code = 427
	OverQuota          Code = 429
	Internal           Code = 450
	MergeFailed        Code = 500
	Cancelled          Code = 503
	ClusterUnavailable Code = 510
	Invalid            Code = 700
	UnknownColumn      Code = 710
	PlanningFailed     Code = 720
)

// An Error is an exception as Pinot reports it to a client.
type Error struct {
	Code    Code
	Message string
}

// Errorf returns an [Error].
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	return e.Message
}

// Unsupported is the error for a query that a Java broker may be able to run,
// and this one cannot.
type Unsupported struct {
	// What completes "the query uses", as in "a join".
	What string
}

func (e *Unsupported) Error() string {
	return "the query uses " + e.What
}
