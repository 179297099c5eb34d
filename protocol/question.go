package protocol

import (
	"errors"
	"strings"
)

// Question is what a model asks a person.
type Question struct {
	Text string `json:"question"`
	// Options are suggestions. Any answer is taken, and an option's number, from 1, stands for it.
	Options []string `json:"options,omitempty"`
}

// Answer replies to a [Question].
type Answer struct {
	CallID string `json:"call_id"`
	Text   string `json:"text"`
	By     string `json:"by,omitempty"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (a *Answer) UnmarshalJSON(data []byte) error {
	type answer Answer
	return decodeShorthand(data, &a.CallID, (*answer)(a))
}

// Validate reports what no run would accept.
func (a Answer) Validate() error {
	switch {
	case a.CallID == "":
		return errors.New("call_id is missing")
	case strings.TrimSpace(a.Text) == "":
		return errors.New("the answer is empty")
	}
	return errors.Join(checkSize("call_id", a.CallID, maxNameBytes), checkSize("by", a.By, maxNameBytes), checkSize("the answer", a.Text, maxAnswerBytes))
}
