package routing

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MarshalJSON returns an object with "target", and the error's text as "reason".
func (f Failure) MarshalJSON() ([]byte, error) {
	return marshal(struct {
		Target Target `json:"target"`
		Reason string `json:"reason"`
	}{Target: f.Target, Reason: textOf(f.Err)})
}

// MarshalJSON returns an object with "segments", and either "plan" or the text of "refusal".
func (e Explanation) MarshalJSON() ([]byte, error) {
	return marshal(struct {
		Plan     *Plan         `json:"plan,omitzero"`
		Refusal  string        `json:"refusal,omitzero"`
		Segments []SegmentFate `json:"segments"`
	}{Plan: e.Plan, Refusal: textOf(e.Refusal), Segments: e.Segments})
}

// marshal lets a name that is not UTF-8 spoil only itself.
func marshal[T any](value T) ([]byte, error) {
	return json.Marshal(value, jsontext.AllowInvalidUTF8(true))
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
