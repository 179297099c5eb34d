// Package quorum counts a call's grants against what it needs. A run's worker does
// this as each grant arrives, and the tool's worker does it again before the call runs.
package quorum

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolloop/toolloop/approval"
	"github.com/toolloop/toolloop/protocol"
)

// Refusal says why a grant does not count. Any other error is a fault, such as a
// keys file that cannot be read.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Tally is the grants of one call that count so far.
type Tally struct {
	// Approvers is nil on a worker that takes names as they are claimed.
	Approvers *approval.Approvers
	Statement protocol.Statement
	Needs     []protocol.Need
	// MaxRemember is the largest count of a grant that was signed for an earlier call.
	MaxRemember int

	people []person
}

type person struct {
	name string
	key  approval.Key
}

// is also knows a person by their key, unless it is a service's that signs for many.
func (p person) is(name string) bool {
	same := func(other string) bool { return strings.EqualFold(strings.TrimSpace(other), strings.TrimSpace(name)) }
	return same(p.name) || !p.key.Shared && slices.ContainsFunc(p.key.Names, same)
}

func (p person) sameAs(other person) bool {
	return p.is(other.name) || other.is(p.name) ||
		p.key.Fingerprint != "" && p.key.Fingerprint == other.key.Fingerprint && (!p.key.Shared || !other.key.Shared)
}

// AddAll counts those of the grants that count. It returns the last refusal beside any fault.
func (t *Tally) AddAll(grants []protocol.GrantRecord) (refused Refusal, err error) {
	for _, grant := range grants {
		if err := t.Add(grant, t.Needs); err != nil && !errors.As(err, &refused) {
			return "", err
		}
	}
	return refused, nil
}

// Add counts a grant, if its sender could help to meet one of needs.
func (t *Tally) Add(grant protocol.GrantRecord, needs []protocol.Need) error {
	p, err := t.identify(grant)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(t.people, p.sameAs); i >= 0 {
		return Refusal(fmt.Sprintf("%q has granted it already, and it needs different people", t.people[i].name))
	}
	var refused error
	for _, need := range needs {
		if refused = t.qualifies(p, need); refused == nil {
			break
		}
	}
	if refused == nil {
		t.people = append(t.people, p)
	}
	return refused
}

func (t *Tally) identify(grant protocol.GrantRecord) (person, error) {
	if t.Approvers == nil {
		return person{name: grant.By}, nil
	}
	signed := t.Statement
	if earlier := grant.Earlier; earlier != (protocol.Statement{}) {
		if grant.Remember < 1 || grant.Remember > t.MaxRemember {
			return person{}, Refusal("a grant of an earlier call cannot cover this one")
		}
		signed.CallID, signed.Arguments, signed.Workspace = earlier.CallID, earlier.Arguments, earlier.Workspace
	}
	key, err := t.Approvers.Verify(approval.Grant{Statement: signed.String(), By: grant.By, Remember: grant.Remember}, grant.Signature, "")
	if errors.Is(err, approval.ErrRefused) {
		err = Refusal(strings.TrimPrefix(err.Error(), approval.ErrRefused.Error()+": "))
	}
	return person{grant.By, key}, err
}

func (t *Tally) qualifies(p person, need protocol.Need) error {
	switch requester := t.Statement.RequestedBy; {
	case need.Approvers != "" && (t.Approvers == nil || !t.Approvers.InGroup(p.name, need.Approvers)):
		return Refusal(fmt.Sprintf("%q is not in the group %q", p.name, need.Approvers))
	case need.ExcludeRequester && strings.TrimSpace(requester) == "":
		return Refusal("it must not be granted by its requester, and the run names none")
	case need.ExcludeRequester && p.is(requester):
		return Refusal(fmt.Sprintf("%q requested the run, so someone else must grant it", p.name))
	}
	return nil
}

// Met reports whether every need has its quorum.
func (t *Tally) Met() bool {
	return !slices.ContainsFunc(t.Needs, func(need protocol.Need) bool {
		count := 0
		for _, p := range t.people {
			if t.qualifies(p, need) == nil {
				count++
			}
		}
		return count < max(need.Quorum, 1)
	})
}

// Names lists those whose grants count.
func (t *Tally) Names() (names []string) {
	for _, p := range t.people {
		if p.name != "" {
			names = append(names, p.name)
		}
	}
	return names
}
