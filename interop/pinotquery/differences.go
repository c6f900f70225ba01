package pinotquery

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/strand/strand/interop/internal/pinotdata"
	"github.com/strand/strand/interop/querygen"
)

// A Difference is a way in which Strand answers otherwise than Pinot, on purpose.
// docs/sql.md says what each broker does.
type Difference struct {
	Name    string
	applies func(trial) bool
	// restate returns a query that means the same, and that Java answers rightly
	// once it has no limit. It is nil if taking the limit away is enough.
	restate func(querygen.Query) querygen.Query
	// sortsWrongly has the judge sort Java's rows itself.
	sortsWrongly bool
	// refused says that Strand must call the query invalid, where Java has no proper error.
	refused bool
}

// Differences lists all that the judge allows.
var Differences = []Difference{
	{Name: "no-reply", applies: trial.serversSilent, refused: true},
	{Name: "plain-text-failure", applies: trial.failedInPlainText, refused: true},
	ofTrap(querygen.NullLogic),
	ofTrap(querygen.NegatedTime),
	ofTrap(querygen.UnfitLiteral),
	ofTrap(querygen.StarBound),
	ofTrap(querygen.DateTrunc),
	ofTrap(querygen.HexLiteral),
	ofTrap(querygen.Subtraction),
	ofTrap(querygen.UntypedHaving),
	{Name: "not-beside-filter", applies: trial.negationUsedUp, restate: doublingWhere},
	{Name: "offset", applies: trial.offsetIgnored},
	{Name: "limit-zero", applies: trial.limitZeroIgnored},
	{Name: "whole-groups", applies: trial.sharesLost},
	{Name: "trimmed-groups", applies: func(t trial) bool { return t.java.Trimmed }},
	{Name: "computed-keys", applies: trial.computedKeysMerged},
	{Name: "lone-having", applies: trial.loneHavingIgnored, restate: inOneGroup},
	{Name: "groups-alone", applies: trial.groupsAloneIgnored, restate: aggregating},
	{Name: "unselected-filter", applies: trial.filterIgnored, restate: selectingFilter},
	{Name: "one-server-nulls", applies: trial.nullsLost},
	{Name: "null-text", applies: trial.textOfNull, restate: withSafeText},
	{Name: "order-by-literals", applies: trial.literalsSortedAsText, sortsWrongly: true},
	{Name: "null-boundary", applies: trial.nullBoundary, sortsWrongly: true},
	{Name: "upsert-distinct", applies: trial.supersededValuesKept, restate: filtering},
	{Name: "extreme-strings", applies: trial.extremeStringsBroken, restate: with(querygen.NullHandling)},
	{Name: "empty-types", applies: trial.typesGuessed},
}

// The error codes that differences name.
const (
	badSQL       = 150
	serverSilent = 427
	invalid      = 700
)

// differences returns those that bear on the trial.
func (t trial) differences() []Difference {
	return slices.DeleteFunc(slices.Clone(Differences), func(d Difference) bool { return !d.applies(t) })
}

// ofTrap is a difference in reading WHERE or HAVING.
func ofTrap(trap querygen.Trap) Difference {
	return Difference{
		Name:    string(trap),
		applies: func(t trial) bool { return slices.Contains(t.query.Traps, trap) },
		restate: func(q querygen.Query) querygen.Query {
			q.Where, q.Having = q.SafeWhere, q.SafeHaving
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
	return slices.Contains(t.java.Codes, -http.StatusInternalServerError) && t.ours.failed()
}

// Pinot's servers use up the rows of a NOT in WHERE when they pair it with a FILTER.
func (t trial) negationUsedUp() bool {
	q := t.query
	negates := strings.Contains(q.Where, "NOT ") || len(q.Traps) > 0 && strings.Contains(q.SafeWhere, "NOT (")
	return negates && strings.Contains(q.String(), " FILTER (")
}

// doublingWhere puts an AND on top, which servers build anew for each FILTER.
func doublingWhere(q querygen.Query) querygen.Query {
	q.Where = "(" + q.Where + ") AND (" + q.Where + ")"
	return q
}

// Pinot applies an offset only to a sorted selection.
func (t trial) offsetIgnored() bool {
	return t.query.Offset > 0 && t.query.Shape != querygen.Sorted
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
	return computed > 1 && len(t.query.OrderBy) >= len(t.query.GroupBy)
}

// Pinot ignores HAVING if there is no GROUP BY.
func (t trial) loneHavingIgnored() bool {
	return t.query.Having != "" && len(t.query.GroupBy) == 0
}

// inOneGroup relies on ids being positive.
func inOneGroup(q querygen.Query) querygen.Query {
	q.GroupBy = []querygen.Key{{Term: querygen.Term{SQL: "sign(id)"}}}
	return q
}

// If it neither selects nor sorts by an aggregation, Pinot ignores HAVING, and
// GROUP BY too unless that is just what it selects.
func (t trial) groupsAloneIgnored() bool {
	q := t.query
	if q.Shape == querygen.Distinct {
		return q.Having != ""
	}
	q.Where, q.Having = "", ""
	return q.Shape == querygen.Grouped && !aggregation.MatchString(q.String())
}

var aggregation = regexp.MustCompile(
	`(?i)\b(count|sum|avg|min|max|distinct_?count|percentile|var|stddev|mode|(first|last)with|bool)\w*\(`)

func aggregating(q querygen.Query) querygen.Query {
	return sortingLastBy(q, "sign(count(*))")
}

// sortingLastBy adds a key that is the same for all groups. The judge selects each key too.
func sortingLastBy(q querygen.Query, sql string) querygen.Query {
	q.OrderBy = append(slices.Clone(q.OrderBy), querygen.Key{Term: querygen.Term{SQL: sql}})
	return q
}

// Pinot ignores FILTER in HAVING and ORDER BY, unless the select list has one too.
func (t trial) filterIgnored() bool {
	const filter = " FILTER ("
	filtered := func(item querygen.Item) bool { return strings.Contains(item.SQL, filter) }
	return !slices.ContainsFunc(t.query.Select, filtered) && strings.Contains(t.query.String(), filter)
}

func selectingFilter(q querygen.Query) querygen.Query {
	return sortingLastBy(q, "sign(count(*) FILTER (WHERE id > 0))")
}

// If one server has all the rows it finishes the groups, and Pinot reads their nulls as zeros.
func (t trial) nullsLost() bool {
	return t.query.HandlesNulls() && len(t.query.GroupBy) > 0 && t.java.Servers == 1
}

// Pinot fails when a function around groups gives a null for a STRING.
func (t trial) textOfNull() bool {
	return slices.ContainsFunc(t.query.Select, func(item querygen.Item) bool { return item.Safe != "" })
}

func withSafeText(q querygen.Query) querygen.Query {
	q.Select = slices.Clone(q.Select)
	for i, item := range q.Select {
		q.Select[i].SQL = cmp.Or(item.Safe, item.SQL)
	}
	return q
}

// In ORDER BY, Pinot takes the literals of an expression around groups for strings.
func (t trial) literalsSortedAsText() bool {
	return slices.ContainsFunc(t.query.OrderBy, func(key querygen.Key) bool { return key.Outer })
}

// To sort by a column, Pinot's servers compare the segments' least and greatest
// values, which takes no account of nulls.
func (t trial) nullBoundary() bool {
	q := t.query
	return q.HandlesNulls() && q.Shape == querygen.Sorted && !strings.Contains(q.OrderBy[0].SQL, "(")
}

// With no filter, Pinot's servers read DISTINCT values from a dictionary, which
// also has those of rows that an upsert has replaced.
func (t trial) supersededValuesKept() bool {
	return t.query.Shape == querygen.Distinct && strings.Contains(strings.ToLower(t.query.From), pinotdata.Upserts)
}

// filtering adds a condition that all rows meet, and that no broker sees through.
func filtering(q querygen.Query) querygen.Query {
	q.Where = "(" + cmp.Or(q.Where, "true") + ") AND id > 0"
	return q
}

// A server with no matching rows breaks its reply to MINSTRING or MAXSTRING, unless it handles nulls.
func (t trial) extremeStringsBroken() bool {
	sql := strings.ToLower(t.query.String())
	return !t.query.HandlesNulls() && (strings.Contains(sql, "minstring(") || strings.Contains(sql, "maxstring("))
}

// with restates a query by adding an option.
func with(option string) func(querygen.Query) querygen.Query {
	return func(q querygen.Query) querygen.Query {
		q.Options = append(slices.Clone(q.Options), option)
		return q
	}
}

// With no rows, Pinot looks each column's type up by its name in the answer.
func (t trial) typesGuessed() bool {
	return !t.java.failed() && len(t.java.Rows) == 0 && !slices.Equal(t.ours.Types, t.java.Types)
}
