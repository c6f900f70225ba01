package pinotquery

import (
	"net/http"
	"slices"
	"strings"

	"github.com/strand/strand/interop/querygen"
)

// A Difference is a way in which Strand answers otherwise than Pinot, on purpose.
// docs/broker.md gives the reason for each.
type Difference struct {
	Name    string
	applies func(trial) bool
	// restate returns a query that means the same, and that Java answers rightly
	// once it has no limit. It is nil if taking the limit away is enough.
	restate func(querygen.Query) querygen.Query
	// sortsWrongly has the judge sort Java's rows itself.
	sortsWrongly bool
	// refusal gives the error code that is due, where Java has no proper one.
	refusal func(trial) int
}

// Differences lists all that the judge allows.
var Differences = []Difference{
	{Name: "no-reply", applies: trial.serversSilent, refusal: func(trial) int { return invalid }},
	{Name: "plain-text-failure", applies: trial.failedInPlainText, refusal: trial.codeOfPlainText},
	{Name: "offset", applies: trial.offsetIgnored},
	{Name: "limit-zero", applies: trial.limitZeroIgnored},
	{Name: "whole-groups", applies: trial.sharesLost},
	{Name: "computed-keys", applies: trial.computedKeysMerged},
	{Name: "having", applies: trial.havingIgnored, restate: heedingHaving},
	{Name: "order-by-case", applies: trial.caseSortedAsText, sortsWrongly: true},
	{Name: "extreme-strings", applies: trial.extremeStringsBroken, restate: handlingNulls},
	{Name: "empty-types", applies: trial.typesGuessed},
	bySynonym("not-unknown"),
}

// The error codes that differences name.
const (
	accessDenied = 180
	serverSilent = 427
	invalid      = 700
)

// differences returns those that bear on the trial.
func (t trial) differences() []Difference {
	return slices.DeleteFunc(slices.Clone(Differences), func(d Difference) bool { return !d.applies(t) })
}

// bySynonym is a difference for which the generator knows what to write instead.
func bySynonym(name string) Difference {
	return Difference{
		Name: name,
		applies: func(t trial) bool {
			return slices.ContainsFunc(t.query.Synonyms, func(s querygen.Synonym) bool {
				return s.Name == name && strings.Contains(t.query.String(), s.Piece)
			})
		},
		restate: func(q querygen.Query) querygen.Query {
			for _, s := range q.Synonyms {
				if s.Name == name {
					q = q.Replace(s.Piece, s.SQL)
				}
			}
			return q
		},
	}
}

// Pinot's servers never reply to an aggregation with bad arguments.
func (t trial) serversSilent() bool {
	return t.query.Shape == querygen.Invalid && slices.Contains(t.java.Codes, serverSilent)
}

// Pinot answers some bad queries with HTTP's status 500, and no error code.
func (t trial) failedInPlainText() bool {
	return slices.Contains(t.java.Codes, -http.StatusInternalServerError)
}

func (t trial) codeOfPlainText() int {
	if strings.HasPrefix(t.java.Message, "Groovy") {
		return accessDenied
	}
	return invalid
}

// Pinot applies an offset only to a sorted selection.
func (t trial) offsetIgnored() bool {
	return t.query.Offset > 0 && t.query.Shape != querygen.Sorted && !t.java.failed()
}

// Pinot gives a row despite LIMIT 0 when it asks no server.
func (t trial) limitZeroIgnored() bool {
	return t.query.Limit == 0 && len(t.java.Rows) > 0
}

// With no ORDER BY, each of Pinot's servers sends any groups up to the limit.
func (t trial) sharesLost() bool {
	q := t.query
	return len(q.GroupBy) > 0 && q.Shape != querygen.Distinct && len(q.OrderBy) == 0 && len(t.java.Rows) == q.Limit
}

// Pinot's servers add up different groups when they sort by several computed
// keys. They sort in that way only under a small limit.
func (t trial) computedKeysMerged() bool {
	computed := 0
	for _, key := range t.query.GroupBy {
		if strings.Contains(key.SQL, "(") || strings.HasPrefix(key.SQL, "CASE") {
			computed++
		}
	}
	return computed > 1 && len(t.query.OrderBy) >= len(t.query.GroupBy) && !t.java.failed()
}

// Pinot ignores HAVING unless the query has both groups and aggregations.
func (t trial) havingIgnored() bool {
	return t.query.Having != "" && (t.query.Shape == querygen.Aggregation || t.query.Shape == querygen.Distinct)
}

func heedingHaving(q querygen.Query) querygen.Query {
	if len(q.GroupBy) == 0 {
		// Ids are positive, so this is one group of all rows.
		q.GroupBy = []querygen.Key{{Term: querygen.Term{SQL: "sign(id)"}}}
		return q
	}
	// An aggregation to sort by, which is the same for all groups.
	q.OrderBy = append(slices.Clone(q.OrderBy), querygen.Key{Term: querygen.Term{SQL: "sign(count(*))"}})
	return q
}

// In ORDER BY, Pinot takes the literals of a CASE around groups for strings.
func (t trial) caseSortedAsText() bool {
	return t.query.Shape == querygen.Grouped &&
		slices.ContainsFunc(t.query.OrderBy, func(key querygen.Key) bool { return strings.Contains(key.SQL, "CASE") })
}

// A server with no matching rows breaks its reply to MINSTRING or MAXSTRING, unless it handles nulls.
func (t trial) extremeStringsBroken() bool {
	sql := strings.ToLower(t.query.String())
	return !t.query.HandlesNulls() && (strings.Contains(sql, "minstring(") || strings.Contains(sql, "maxstring("))
}

func handlingNulls(q querygen.Query) querygen.Query {
	q.Options = append(slices.Clone(q.Options), querygen.NullHandling)
	return q
}

// With no rows, Pinot looks each column's type up by its name in the answer.
func (t trial) typesGuessed() bool {
	return !t.java.failed() && len(t.java.Rows) == 0 && !slices.Equal(t.ours.Types, t.java.Types)
}
