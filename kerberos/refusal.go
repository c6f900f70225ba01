package kerberos

import (
	"errors"
	"fmt"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/messages"
)

// A refusal is a KDC's answer that it will not issue a ticket.
type refusal struct {
	reply messages.KRBError
}

func (r refusal) Error() string {
	switch r.reply.ErrorCode {
	case errorcode.KDC_ERR_C_PRINCIPAL_UNKNOWN:
		return "the KDC has no such principal"
	case errorcode.KDC_ERR_CLIENT_REVOKED, errorcode.KDC_ERR_NAME_EXP:
		return "the principal is locked, disabled or expired"
	case errorcode.KDC_ERR_ETYPE_NOSUPP:
		return "the KDC has no AES key of a fitting type for the principal"
	case errorcode.KRB_AP_ERR_SKEW, errorcode.KRB_AP_ERR_TKT_NYV, errorcode.KDC_ERR_NEVER_VALID:
		return fmt.Sprintf("clock skew: the KDC's time is %s, and this machine's is %s",
			r.reply.STime.UTC().Format(time.RFC3339), time.Now().UTC().Format(time.RFC3339))
	case errorcode.KRB_AP_ERR_TKT_EXPIRED:
		return "the KDC says that the ticket has expired: check the clock, or run kinit"
	default:
		return fmt.Sprintf("the KDC refused: %s %q", errorcode.Lookup(r.reply.ErrorCode), r.reply.EText)
	}
}

func refusedWith(err error, code int32) bool {
	r, ok := errors.AsType[refusal](err)
	return ok && r.reply.ErrorCode == code
}
