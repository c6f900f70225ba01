package sql

// tableReference reads the beginning of what follows FROM, JOIN, or a comma
// between tables. Whatever it does not know there is an error.
func (s *surveyor) tableReference(l *level) {
	l.commas = separatesTables
	s.accept("LATERAL")
	switch {
	case s.is("("):
		s.subqueryOrJoin()
	case s.accept("UNNEST"):
	case s.is("TABLE"):
		s.unsupported("a table function")
	default:
		s.tableName()
	}
}

func (s *surveyor) subqueryOrJoin() {
	s.descend()
	s.expect("(")
	var inner level
	if !isQueryKeyword(s.token.key) {
		s.tableReference(&inner)
	}
	s.sequence(&inner)
	s.expect(")")
	s.ascend()
}

func (s *surveyor) tableName() {
	whole, last := s.dottedName()
	if s.is("(") {
		s.unsupported("a table function")
	}
	// In other letter case it may or may not be the WITH item, as Pinot is set up.
	if whole != last || s.defined[whole] == 0 {
		s.outline.Tables = append(s.outline.Tables, whole)
	}
}

// withItems reads the list after WITH. An item's name hides a table only after
// the item, so one that refers to itself counts as reading that table.
func (s *surveyor) withItems(l *level) {
	s.accept("RECURSIVE")
	for {
		name := s.name()
		if s.is("(") {
			s.brackets()
		}
		s.expect("AS")
		s.subqueryOrJoin()
		s.defined[name]++
		l.defines = append(l.defines, name)
		if !s.accept(",") {
			return
		}
	}
}

// forget ends the scope of a level's WITH items.
func (s *surveyor) forget(l *level) {
	for _, name := range l.defines {
		s.defined[name]--
	}
	l.defines = nil
}
