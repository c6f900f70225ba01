package pinotquery

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/interop/querygen"
)

// answering gives the answer whose key ends the SQL.
func answering(answers map[string]Answer) Asker {
	return func(sql string) (Answer, error) {
		for end, answer := range answers {
			if strings.HasSuffix(sql, end) {
				return answer, nil
			}
		}
		return Answer{}, fmt.Errorf("asked %s", sql)
	}
}

// excused checks that only the right answer passes, and under which difference.
func excused(t *testing.T, difference string, q querygen.Query, java Asker, right Answer, wrong ...Answer) {
	t.Helper()
	verdict, err := Judge(q, right, java)
	assert.NoError(t, err)
	assert.Equal(t, Verdict{Outcome: Listed, Differences: []string{difference}}, verdict)
	for _, answer := range wrong {
		_, err := Judge(q, answer, java)
		assert.ErrorContains(t, err, "allowing for ["+difference+"]", answer)
	}
}

func TestATrapIsJudgedByTheSafeFilter(t *testing.T) {
	q := groups(exact, key)
	q.Where, q.SafeWhere, q.Traps = "trap", "safe", []querygen.Trap{querygen.StarBound}
	java := answering(map[string]Answer{
		"WHERE trap GROUP BY k ORDER BY k LIMIT 2":      table("1 9.0"),
		"WHERE trap GROUP BY k ORDER BY k LIMIT 100000": table("1 9.0"),
		"WHERE safe GROUP BY k ORDER BY k LIMIT 100000": table("1 2.0"),
	})
	excused(t, "star-bound", q, java, table("1 2.0"), table("1 9.0"), table("1 3.0"), Answer{Codes: []int{invalid}})
}

func TestTheJudgeSortsWhereJavaCannot(t *testing.T) {
	outer := querygen.Term{SQL: "max(x) + 1", Outer: true}
	q := groups(outer, outer)
	q.OrderBy[0].Direction = "DESC NULLS LAST"
	java := answering(map[string]Answer{
		"LIMIT 2":                 {Codes: []int{500}},
		"GROUP BY k LIMIT 100000": table(`1 9.0, 2 null, 3 10.0, 4 "NaN", 5 "-Infinity"`),
	})
	asText, nullFirst := table(`4 "NaN", 1 9.0`), table(`2 null, 4 "NaN"`)
	excused(t, "order-by-literals", q, java, table(`4 "NaN", 3 10.0`), asText, nullFirst)
}

func TestWhereJavaHasNoCodeStrandMustRefuse(t *testing.T) {
	q := groups(exact, key)
	q.Shape = querygen.Invalid
	java := answering(map[string]Answer{"": {Codes: []int{serverSilent}}})
	excused(t, "no-reply", q, java, Answer{Codes: []int{invalid}}, Answer{Codes: []int{450}}, table("1 1.0"))
}

func TestAnEmptyAnswerMayHaveTheTypesOfRows(t *testing.T) {
	empty := func(keyType string) Answer {
		return Answer{Names: []string{"k", "v"}, Types: []string{keyType, "DOUBLE"}}
	}
	java := answering(map[string]Answer{
		"LIMIT 2": empty("STRING"), "LIMIT 100000": empty("STRING"), "LIMIT 1": table("1 1.0"),
	})
	excused(t, "empty-types", groups(exact, key), java, empty("INT"), empty("LONG"))
}
