package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolloop/toolloop/internal/testkit/keytest"
	"github.com/toolloop/toolloop/internal/testkit/rig"
)

// siteWithFile has a configuration, and nothing that it names.
func siteWithFile(t *testing.T, content string) *site {
	s := &site{t: t, dir: t.TempDir()}
	s.env = []string{
		"TEMPORAL_ADDRESS=" + closedPort(t), "DOCKER_HOST=unix://" + filepath.Join(s.dir, "absent.sock"),
		"TOOLLOOP_CONFIG=" + rig.WriteFile(t, s.dir, "toolloop.yaml", content),
	}
	return s
}

func TestDoctorTriesACall(t *testing.T) {
	t.Parallel()
	s := siteWithFile(t, `
approvers: {keys: absent, groups: {finance: [ana, bo]}}
tools:
  mcp: {tracker: {command: [./absent]}}
  code_exec:
  http_fetch: {approval: after_private_data}
  refund:
    type: activity
    task_queue: billing
    schema: {type: object, properties: {cents: {type: integer}}, required: [cents]}
    approval: always
    approvers: finance
    exclude_requester: true
    rules:
      - {when: "args.cents <= 5000", then: allow}
      - {when: "args.cents > 100000", then: ask, quorum: 2}
      - {when: "context.tenant == 'a,b=c'", then: deny, reason: Not for them.}
`)
	refund := func(cents string, more ...string) []string {
		return append([]string{"doctor", "--tool", "refund", "--arguments", `{"cents": ` + cents + `}`}, more...)
	}
	const page = `{"url": "https://docs.example/"}`
	for want, args := range map[string][]string{
		"^allow: .*\ndecided by rule 1: args.cents <= 5000\n$":        refund(`"5000"`),
		"^ask: .* 2 of finance, not the requester\ndecided by rule 2": refund("100001", "--requested-by", "cy"),
		"^deny: .*without requested_by":                               refund("100001"),
		"^deny: .*Not for them.\ndecided by rule 3":                   refund("6000", "--context", "tenant=a,b=c"),
		"^ask: .* 1 of finance.*\ndecided by approval: always":        refund("6000", "--context", "tenant=x", "--requested-by", "cy"),
		`(?s)"action": ?"ask".*"quorum": ?2`:                          refund("100001", "--requested-by", "cy", "--json"),
		"^ask: .*\n.*approval: always":                                {"doctor", "--tool", "code_exec", "--arguments", `{"language": "sh", "code": "ls"}`},
		"^allow: .*\n.*after_private_data":                            {"doctor", "--tool", "http_fetch", "--arguments", page},
		"^ask: .*\n.*after_private_data":                              {"doctor", "--tool", "http_fetch", "--arguments", page, "--private"},
	} {
		assert.Regexp(t, want, s.ok(args...).stdout)
	}
	s.refuses(1, "no such key: tenant", refund("6000")...)
	s.refuses(1, "before any rule sees it", refund("null")...)
	s.refuses(1, "it has code_exec, http_fetch, refund, tracker_*", "doctor", "--tool", "pay")
	s.refuses(2, "KEY=VALUE", refund("1", "--context", "tenant")...)
	s.refuses(2, "--tool", "doctor", "--private")
}

func TestDoctorChecksTheStoreAndTheKeys(t *testing.T) {
	t.Parallel()
	const tools = "\ntools: {workspace: , http_fetch: {approval: always, approvers: finance}}"
	found := siteWithFile(t, "store: kept\napprovers: {keys: "+keytest.New(t, "ana").AllowedSigners()+"}"+tools).diagnose()
	assert.Regexp(t, "^ok .*kept can be written and read", found["store"])
	assert.Regexp(t, "^ok .*allowed_signers", found["approvers"])
	assert.Regexp(t, `^failed .*no group of approvers named "finance"`, found["approvers of http_fetch"])

	s := siteWithFile(t, "approvers: {keys: keys}"+tools)
	rig.WriteFile(t, s.dir, "keys", "# Finance\nana ssh-ed25519 cut-short\n")
	found = s.diagnose()
	assert.Regexp(t, "^failed .*line 2: tools.workspace: it needs a store", found["store"])
	assert.Regexp(t, "^failed .*keys:2", found["approvers"])
}
