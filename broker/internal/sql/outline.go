package sql

import (
	"slices"
	"strings"

	"github.com/strand/strand/broker/internal/query"
)

// An Outline is what a query touches. Its lists are sorted and without repeats.
// They never lack anything that Pinot would use, but may hold more.
type Outline struct {
	// Text is the SQL that [Survey] read, with plain spaces for a byte order mark
	// and the like. Forward this, and not what was given.
	Text    string
	Options map[string]string
	// Tables are as written, with any database before a dot, and without quotes.
	Tables []string
	// Lookups are those of Tables that lookUp names. Servers read them under just
	// that name, whatever the request's database.
	Lookups []string
	// Functions are as [FunctionName] gives them.
	Functions []string
}

// SurveyTree is [Survey] for what [Parse] returned. Only SQL within strings is
// read again. The outline has no Text, and its functions include operators.
func SurveyTree(q *query.Query) (Outline, error) {
	outline := Outline{Options: q.Options}
	if q.Table != "" {
		outline.Tables = []string{q.Table}
	}
	for e := range q.All() {
		if e.Kind != query.Function {
			continue
		}
		outline.Functions = append(outline.Functions, e.Name)
		if err := outline.addEmbedded(e.Name, e.Args); err != nil {
			return Outline{}, err
		}
	}
	outline.tidy()
	return outline, nil
}

func (o *Outline) tidy() {
	for _, list := range []*[]string{&o.Tables, &o.Lookups, &o.Functions} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
}

// An embedding is what Pinot makes of a function's string arguments.
type embedding uint8

const (
	embedsNothing embedding = iota
	// embedsTable is the name of a table, as the first argument.
	embedsTable
	// embedsQuery is a query, as the second.
	embedsQuery
	// embedsFilters are expressions, from the third on.
	embedsFilters
)

func embeddingOf(function string) embedding {
	switch function {
	case "lookup":
		return embedsTable
	case "insubquery", "inpartitionedsubquery":
		return embedsQuery
	case "distinctcountthetasketch", "distinctcountrawthetasketch":
		return embedsFilters
	}
	return embedsNothing
}

// addEmbedded adds what a call touches through its string arguments.
func (o *Outline) addEmbedded(function string, args []*query.Expr) error {
	var add func(*Outline, string) error
	switch embeddingOf(function) {
	case embedsNothing:
		return nil
	case embedsTable:
		args, add = args[:min(1, len(args))], (*Outline).addLookup
	case embedsQuery:
		args, add = args[min(1, len(args)):], (*Outline).addSubquery
	case embedsFilters:
		args, add = args[min(2, len(args)):], (*Outline).addExpression
	}
	for _, arg := range args {
		// Pinot would work out concat('a', 'b') first, and then use the result.
		if arg.Value.Type() != query.String {
			return query.Errorf(query.BadSQL, "cannot tell what %s reads: give it a plain string", function)
		}
		if err := add(o, arg.Value.Text()); err != nil {
			return query.Errorf(query.BadSQL, "in the string given to %s: %v", function, err)
		}
	}
	return nil
}

func (o *Outline) addLookup(name string) error {
	o.Tables = append(o.Tables, name)
	o.Lookups = append(o.Lookups, name)
	return nil
}

func (o *Outline) addSubquery(text string) error {
	s := newSurveyor(text, o)
	options := s.script(s.statement)
	// These would change what the subquery reads, unseen by whoever reads Options.
	for name := range options {
		if name == "enableMultiClusterRouting" || strings.EqualFold(name, "database") {
			s.failAt(0, "a subquery cannot choose its own clusters or database")
		}
	}
	return s.err
}

func (o *Outline) addExpression(text string) error {
	s := newSurveyor(text, o)
	s.next()
	s.sequence(&level{})
	if s.token.kind != end {
		s.unexpected("the end")
	}
	return s.err
}
