package pinotquery

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/interop/querygen"
)

var (
	key    = querygen.Term{SQL: "k"}
	exact  = querygen.Term{SQL: "max(x)"}
	sum    = querygen.Term{SQL: "sum(x)", Rounded: true}
	digest = querygen.Term{SQL: "percentileTDigest(x)", Rounded: true, Low: "low(x)", High: "high(x)"}
)

// groups returns a query of the first two groups of k with one aggregation.
func groups(value querygen.Term, orderBy ...querygen.Term) querygen.Query {
	q := querygen.Query{
		Shape:   querygen.Grouped,
		Select:  []querygen.Item{{Term: key}, {Term: value}},
		From:    "t",
		GroupBy: []querygen.Key{{Term: key}},
		Limit:   2,
	}
	for _, term := range orderBy {
		q.OrderBy = append(q.OrderBy, querygen.Key{Term: term})
	}
	return q
}

// table returns an answer from rows such as "1 2.0, 2 3.0".
func table(rows string) Answer {
	answer := Answer{Names: []string{"k", "v"}, Types: []string{"INT", "DOUBLE"}}
	for row := range strings.SplitSeq(rows, ",") {
		answer.Rows = append(answer.Rows, strings.Fields(row))
	}
	return answer
}

// java answers q in one way, and q without its limit in another.
func java(q querygen.Query, limited, all Answer) Asker {
	return func(sql string) (Answer, error) {
		switch {
		case sql == q.String():
			return limited, nil
		case strings.HasSuffix(sql, unlimited(q).String()):
			return all, nil
		}
		return Answer{}, fmt.Errorf("asked %s", sql)
	}
}

func TestJudgeOfRows(t *testing.T) {
	const rejected = Outcome("")
	byValue, unsorted := groups(exact, exact), groups(exact)
	skipping := byValue
	skipping.Offset = 1
	const tie, rounding = "1 1.0, 2 5.0, 3 5.0, 4 9.0", "1 0.3, 2 0.30000000000000004, 3 7.0"
	const estimates = "1 5.0 4.0 6.0, 2 8.0 8.0 8.0"

	for _, c := range []struct {
		name            string
		query           querygen.Query
		all, java, ours string
		want            Outcome
	}{
		{"the same", byValue, tie, "1 1.0, 2 5.0", "1 1.0, 2 5.0", Identical},
		{"another row of a tie", byValue, tie, "1 1.0, 2 5.0", "1 1.0, 3 5.0", EquallyRight},
		{"a row from past the tie", byValue, tie, "1 1.0, 2 5.0", "1 1.0, 4 9.0", rejected},
		{"a row from before the tie missing", byValue, tie, "1 1.0, 2 5.0", "2 5.0, 3 5.0", rejected},
		{"rows out of order", byValue, tie, "1 1.0, 2 5.0", "2 5.0, 1 1.0", rejected},
		{"a tie that a second key breaks", groups(exact, exact, key), tie, "1 1.0, 2 5.0", "1 1.0, 3 5.0", rejected},
		{"too few rows", byValue, tie, "1 1.0, 2 5.0", "1 1.0", rejected},
		{"too many rows", byValue, tie, "1 1.0, 2 5.0", "1 1.0, 2 5.0, 3 5.0", rejected},
		{"a number in another form", byValue, tie, "1 1.0, 2 5.0", "1 1, 2 5.0", rejected},
		{"a number as a string", byValue, tie, "1 1.0, 2 5.0", `1 "1.0", 2 5.0`, rejected},
		{"an exact value rounded", byValue, tie, "1 1.0, 2 5.0", "1 1.0000000000000002, 2 5.0", rejected},
		{"Java wrong in a way that is not listed", byValue, tie, "1 1.0, 4 9.0", "1 1.0, 2 5.0", rejected},

		{"any rows when unsorted", unsorted, tie, "1 1.0, 2 5.0", "4 9.0, 1 1.0", EquallyRight},
		{"a row twice", unsorted, tie, "1 1.0, 2 5.0", "1 1.0, 1 1.0", rejected},
		{"Java loses a share", unsorted, tie, "1 1.0, 4 3.0", "1 1.0, 4 9.0", Listed},
		{"Strand loses a share", unsorted, tie, "1 1.0, 4 9.0", "1 1.0, 4 3.0", rejected},
		{"both lose the same share", unsorted, tie, "1 1.0, 4 3.0", "1 1.0, 4 3.0", rejected},
		{"an offset that Java ignores", skipping, tie, "1 1.0, 2 5.0", "3 5.0, 2 5.0", Listed},
		{"an offset applied twice", skipping, tie, "1 1.0, 2 5.0", "3 5.0, 4 9.0", rejected},
		{"an offset that both ignore", skipping, tie, "1 1.0, 2 5.0", "1 1.0, 2 5.0", rejected},

		{"a sum rounded", groups(sum, key), rounding, "1 0.3, 2 0.3", "1 0.30000000000000004, 2 0.3", EquallyRight},
		{"a sum's seventh digit", groups(sum, key), rounding, "1 0.3, 2 0.3", "1 0.3000001, 2 0.3", rejected},
		{"a sum in another form", groups(sum, key), rounding, "1 0.3, 2 0.3", "1 3.0E-1, 2 0.3", rejected},
		{"a sum that is null", groups(sum, key), rounding, "1 0.3, 2 0.3", "1 null, 2 0.3", rejected},
		{"sums that rounding sorts", groups(sum, sum, key), rounding, "1 0.3, 2 0.3", "2 0.3, 1 0.3", EquallyRight},

		{"an estimate in bounds", groups(digest, key), estimates, "1 5.0, 2 8.0", "1 5.9, 2 8.0", EquallyRight},
		{"an estimate out of bounds", groups(digest, key), estimates, "1 5.0, 2 8.0", "1 6.1, 2 8.0", rejected},
	} {
		t.Run(c.name, func(t *testing.T) {
			verdict, err := Judge(c.query, table(c.ours), java(c.query, table(c.java), table(c.all)))
			assert.Equal(t, c.want, verdict.Outcome, "error: %v", err)
			assert.Equal(t, c.want == rejected, err != nil)
		})
	}
}

func TestJudgeOfHeadings(t *testing.T) {
	q, right := groups(exact, key), table("1 1.0")
	for complaint, spoil := range map[string]func(*Answer){
		"names differ": func(a *Answer) { a.Names = []string{"k", "V"} },
		"types differ": func(a *Answer) { a.Types = []string{"LONG", "DOUBLE"} },
		"error codes":  func(a *Answer) { a.Codes = []int{235} },
		"partial":      func(a *Answer) { a.Partial = true },
		"forwarded":    func(a *Answer) { a.Forwarded = true },
	} {
		ours := right
		spoil(&ours)
		_, err := Judge(q, ours, java(q, right, right))
		assert.ErrorContains(t, err, complaint)
	}
}

func TestJudgeOfErrors(t *testing.T) {
	q, failure := groups(exact, key), Answer{Codes: []int{710}}
	verdict, err := Judge(q, failure, java(q, failure, failure))
	require.NoError(t, err)
	assert.Equal(t, SameError, verdict.Outcome)

	for _, ours := range []Answer{{Codes: []int{700}}, {Codes: []int{200, 710}}, table("1 1.0")} {
		_, err := Judge(q, ours, java(q, failure, failure))
		assert.ErrorContains(t, err, "error codes")
	}
}

func TestParseAnswerKeepsFormsButNotSpareDigitsOrEscapes(t *testing.T) {
	answer, err := ParseAnswer(200, []byte(`{"resultTable": {
		"dataSchema": {"columnNames": ["a", "b"], "columnDataTypes": ["DOUBLE", "STRING"]},
		"rows": [[2.16198226614389581E18, "\u00e9<"], [1e10, "é\u003c"]]}, "numRowsResultSet": 2,
		"exceptions": [{"errorCode": 700}, {"errorCode": 200}, {"errorCode": 700}]}`))
	require.NoError(t, err)
	assert.Equal(t, []Row{{"2.1619822661438958E18", `"é\u003c"`}, {"1e10", `"é\u003c"`}}, answer.Rows)
	assert.Equal(t, []int{200, 700}, answer.Codes)

	_, err = ParseAnswer(200, []byte(`{"numRowsResultSet": 2}`))
	assert.ErrorContains(t, err, "says 2")
}
