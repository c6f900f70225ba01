package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/broker"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/cmd/strand/internal/console"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/routing"
)

// An exitCode is also the error of a command that has printed all it has to say.
type exitCode int

const (
	exitFailure exitCode = 1
	exitUsage   exitCode = 2
	exitPartial exitCode = 3
	exitNo      exitCode = 4
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// when returns the code if a condition holds, and else nil.
func (c exitCode) when(condition bool) error {
	if condition {
		return c
	}
	return nil
}

// A runError came from a command that ran. Any other error is cobra's, about usage.
type runError struct{ error }

func (e runError) Unwrap() error { return e.error }

type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

var errInterrupted = errors.New("interrupted")

// The codes that the command itself branches on.
const (
	codeUnavailable = "cluster_unavailable"
	codeLoginDenied = "login_denied"
	codeNoCluster   = "no_such_cluster"
)

// errorCodes is in order of precedence: an error may wrap several of these.
var errorCodes = []struct {
	err  error
	code string
}{
	{errInterrupted, "interrupted"},
	{capability.ErrUnmet, "capability_unmet"},
	{federation.ErrSchemaMismatch, "schema_mismatch"},
	{zkconn.ErrLoginDenied, codeLoginDenied},
	{helix.ErrUnavailable, codeUnavailable},
	{helix.ErrNoCluster, codeNoCluster},
	{routing.ErrNoTable, "no_such_table"},
	{routing.ErrTableDisabled, "table_disabled"},
	{routing.ErrSegmentUnavailable, "segment_unavailable"},
	{helix.ErrBadRecord, "bad_metadata"},
	{helix.ErrInvalid, "bad_request"},
	{helix.ErrTooLarge, "bad_request"},
	{helix.ErrDenied, codeUnavailable},
	{helix.ErrNotReady, codeUnavailable},
	{context.DeadlineExceeded, codeUnavailable},
	{helix.ErrNotFound, "not_found"},
	{helix.ErrExists, "already_exists"},
	{admin.ErrInUse, "in_use"},
	{errOutdated, "needs_consent"},
	{admin.ErrPinotOwned, "pinot_owned"},
	{participant.ErrDuplicate, "in_use"},
}

// pinotCodes has the command's codes for those of Pinot's that have one.
var pinotCodes = map[int]string{
	150: "bad_request",
	190: "no_such_table",
	191: "table_disabled",
	305: "segment_unavailable",
	510: codeUnavailable,
	700: "bad_request",
	710: "bad_request",
}

func errorCode(err error) string {
	for _, known := range errorCodes {
		if errors.Is(err, known.err) {
			return known.code
		}
	}
	if refused, ok := errors.AsType[*broker.Error](err); ok && pinotCodes[refused.Code] != "" {
		return pinotCodes[refused.Code]
	}
	return "failed"
}

// exit reports how a command ended, and returns the process's exit code.
func (a *app) exit(ctx context.Context, cmd *cobra.Command, err error) int {
	if failed := a.out.Err(); failed != nil {
		a.errOut.Tonef(console.Bad, "strand: print the answer: %v", failed)
		return int(exitFailure)
	}
	if err == nil {
		return 0
	}
	if code, printed := errors.AsType[exitCode](err); printed {
		return int(code)
	}
	_, ran := errors.AsType[runError](err)
	_, misused := errors.AsType[usageError](err)
	if misused || !ran {
		a.errOut.Tonef(console.Bad, "strand: %v", err)
		a.errOut.Linef("Run '%s --help' for usage.", cmd.CommandPath())
		return int(exitUsage)
	}
	if ctx.Err() != nil {
		err = errInterrupted
	}
	if errors.Is(err, zkconn.ErrNoLogin) {
		err = fmt.Errorf("%w; log in with --sasl-file, --keytab or --kerberos, or their variables", err)
	}
	type failure struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	if a.json {
		var report struct {
			Error failure        `json:"error"`
			More  jsontext.Value `json:",embed"`
		}
		report.Error = failure{Code: errorCode(err), Message: err.Error()}
		if query, ok := errors.AsType[failedQuery](err); ok {
			report.More = query.reply
		}
		a.out.JSON(report)
	} else {
		a.errOut.Tonef(console.Bad, "strand: %v", err)
	}
	return int(exitFailure)
}
