package helix

import "github.com/strand/strand/internal/recordjson"

// ParseRecord reads a znode's data, gzipped or not. Like Java it takes a number
// or a boolean for a string, and a null for something absent. Its error is an
// [ErrBadRecord]. Having no client, it inflates up to the default of
// [WithMaxInflatedSize].
func ParseRecord(data []byte) (*Record, error) {
	record := NewRecord("")
	if err := recordjson.Read(data, record.readMember); err != nil {
		return nil, err
	}
	return record, nil
}

// UnmarshalJSON replaces r by what [ParseRecord] reads.
func (r *Record) UnmarshalJSON(data []byte) error {
	parsed, err := ParseRecord(data)
	if err == nil {
		*r = *parsed
	}
	return err
}

func (r *Record) readMember(in *recordjson.Reader, member []byte) {
	switch string(member) {
	case recordjson.ID:
		r.ID = readText(in)
	case recordjson.SimpleFields:
		r.Simple = readTexts(in)
	case recordjson.ListFields:
		in.Members(func(name []byte) { r.Lists[string(name)] = readList(in) })
	case recordjson.MapFields:
		in.Members(func(name []byte) { r.Maps[string(name)] = readTexts(in) })
	case recordjson.RawPayload:
		r.Payload = in.Payload()
	default:
		if r.unknown == nil {
			r.unknown = map[string]string{}
		}
		r.unknown[string(member)] = string(in.Raw())
	}
}

func readText(r *recordjson.Reader) string {
	text, _ := r.Scalar()
	return r.KeepText(text)
}

// readTexts counts the entries first, since growing a map costs as much as filling it.
func readTexts(r *recordjson.Reader) map[string]string {
	found := make([][2]string, 0, 32)
	r.Members(func(name []byte) {
		if value, ok := r.Scalar(); ok {
			found = append(found, [2]string{r.KeepText(name), r.KeepText(value)})
		}
	})
	entries := make(map[string]string, len(found))
	for _, entry := range found {
		entries[entry[0]] = entry[1]
	}
	return entries
}

func readList(r *recordjson.Reader) []string {
	items := []string{}
	r.List(func(item []byte) { items = append(items, string(item)) })
	return items
}
