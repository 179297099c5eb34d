//go:build unix

package main

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
)

func TestCodeIsShownWholeAndVisible(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("true\n", 300) + ": " + strings.Repeat("x", 5000)
	code := long + "\necho safe\r\x1b[2K # \u202eevil\u200b"
	s := newSite(t, llmtest.Script(
		llmtest.Say("\x1b]0;title\aTrust me.\n? Run call", llmtest.Call("code_exec", map[string]string{"language": "sh", "code": code})),
		llmtest.Say("All done."),
	))
	s.worker()
	term := atTerminal(t, s.command("run", "--id", s.id, "Sign."), "")
	shown := term.expect(question)
	assert.Contains(t, shown, "  <U+001B>]0;title<U+0007>Trust me.\n  ? Run call\n")
	assert.Contains(t, shown, "  │ "+strings.ReplaceAll(long, "\n", "\n  │ ")+"\n  │ echo safe<U+000D><U+001B>[2K # <U+202E>evil<U+200B>\n")
	for _, args := range [][]string{{"pending", s.id}, {"pending", s.id, "--json"}, {"transcript", s.id}, {"transcript", s.id, "--json"}} {
		assert.NotRegexp(t, "[\x1b\a\r\u202e\u200b]", s.ok(args...).stdout, args)
	}

	term.press("n\n")
	term.expect("All done.")
	require.Equal(t, 0, term.Wait(t))
	assert.Equal(t, 1, strings.Count(term.screen.String(), "All done."))
}

func TestYesNoAndLater(t *testing.T) {
	t.Parallel()
	s := newSite(t, llmtest.Script(llmtest.Say("", sign("first"), sign("second"), sign("third"), sign("fourth")), llmtest.Say("All done.")))
	s.worker()
	term := atTerminal(t, s.command("run", "--id", s.id, "Sign."), "")
	term.expect(question)
	for _, unclear := range []string{"\n", "yes but not that\n", "yeah\n"} {
		term.press(unclear)
		assert.NotContains(t, term.expect(question), "echo second")
	}
	term.press("no, too early\n")
	term.expect("echo second")
	term.expect(question)
	term.press("later\n")
	term.expect("To decide:\r\n")
	approveSecond := term.expect("\r\n")

	term.expect("echo third")
	third := find(t, `Run call (\w+)\?`, term.expect(question))
	s.ok("deny", s.id, third, "--by", "on-call")
	term.expect("denied by on-call")
	term.expect("echo fourth")
	term.expect(question)
	term.press("Y\n")
	term.expect("signed fourth\r\n")
	require.Equal(t, []string{"fourth"}, s.ledger())

	require.Equal(t, 0, s.paste(approveSecond).Wait(t))
	require.Equal(t, 0, term.Wait(t))
	assert.Equal(t, []string{"fourth", "second"}, s.ledger())
	assert.Contains(t, s.ok("transcript", s.id).stdout, ": `too early`")
}

func TestTypingAheadNeverApproves(t *testing.T) {
	t.Parallel()
	s := newSite(t, llmtest.Script(llmtest.Say("", sign("first"), sign("second"), sign("third")), llmtest.Say("All done.")))
	s.worker()
	s.waiting(s.id)
	term := atTerminal(t, s.command("watch", s.id), "y\ny\ny")
	term.expect("echo first")
	term.expect(question)
	term.press("\n") // This would end the half line.
	term.expect(question)
	require.Len(t, s.reaches(s.id, protocol.StateWaiting).Waiting, 3)

	term.press(strings.Repeat("y\n", 200))
	term.expect("echo second")
	term.expect(question)
	term.press("n\n")
	term.expect("echo third")
	term.expect(question)
	term.press("n\n")
	require.Equal(t, 0, term.Wait(t))
	assert.Equal(t, []string{"first"}, s.ledger())
}

func TestCtrlCDetachesAndTheCommandComesBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, signOnce())
	s.worker()
	s.id = "it's $HOME " + s.id
	term := atTerminal(t, s.command("run", "--id="+s.id, "Sign."), "")
	term.expect(question)
	comeBack := term.detach()
	s.handOver()
	require.Empty(t, s.ledger())

	term = s.paste(comeBack)
	assert.Regexp(t, "(?s)» Sign.*I will sign.*echo first", term.expect(question))
	term.press("y\n")
	require.Equal(t, 0, term.Wait(t))
	assert.Equal(t, []string{"first"}, s.ledger())
}

func TestAResetWithdrawsTheQuestion(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	s := newSite(t, llmtest.Script(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		return llmtest.Say("", sign(fmt.Sprint("try", asked.Add(1))))(ctx, req)
	}, llmtest.Say("All done.")))
	s.worker()
	term := atTerminal(t, s.command("run", "--id", s.id, "Sign."), "")
	term.expect(question)
	const firstTaskCompleted = 4
	_, err := s.temporal.ResetWorkflowExecution(t.Context(), &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: "default", WorkflowExecution: &common.WorkflowExecution{WorkflowId: s.id}, WorkflowTaskFinishEventId: firstTaskCompleted,
	})
	require.NoError(t, err)
	term.expect("The run was reset")
	term.expect("echo try2")
	term.expect(question)
	term.press("y\n")
	require.Equal(t, 0, term.Wait(t))
	assert.Equal(t, []string{"try2"}, s.ledger())
}

func TestChatAtATerminal(t *testing.T) {
	t.Parallel()
	s := newSite(t, llmtest.Script(llmtest.Say("Hello to you."), llmtest.Say("", sign("first")), llmtest.Say("It is signed."), llmtest.Say("Welcome back.")))
	s.worker()
	term := atTerminal(t, s.command("chat"), "")
	term.expect("> ")
	term.press("Hello.\n")
	term.expect("Hello to you.\r\n\r\n> ")
	term.press("Sign it.\n")
	term.expect(question)
	term.press("y\n")
	term.expect("It is signed.\r\n\r\n> ")
	for _, once := range []string{"Hello.", "Hello to you.", "Sign it."} {
		assert.Equal(t, 1, strings.Count(term.screen.String(), once), once)
	}

	term = s.paste(term.detach())
	term.expect("It is signed.\r\n\r\n> ")
	term.press("I am back.\n")
	term.expect("Welcome back.")
	term.press(ctrlD)
	require.Equal(t, 0, term.Wait(t))
	assert.Equal(t, []string{"first"}, s.ledger())
}

func TestChatHasALineEditor(t *testing.T) {
	t.Parallel()
	s := newSite(t, parrot())
	s.worker()
	term := atTerminal(t, s.command("chat", "--id", s.id), "")
	const up, left = "\x1b[A", "\x1b[D"
	long := strings.Repeat("0123456789", 600)
	for i, turn := range []struct{ keys, sent string }{
		{long + "\r", long},
		{"ac" + left + "b\r", "abc"},
		{up + "d\r", "abcd"},
		{"\x1b[200~one\rtwo\x1b[201~\r", "one\r\n  two"},
	} {
		term.expect("> ")
		term.press(turn.keys)
		term.expect(fmt.Sprintf("%d: %s\r\n", i+1, turn.sent))
	}
	term.expect("> ")
	term.press("/exit\r")
	term.expect("come back with")
	require.Equal(t, 0, term.Wait(t))
	assert.Len(t, s.model.Bodies(), 4)
}

func TestHalfALineInAChatNeverApproves(t *testing.T) {
	t.Parallel()
	typed := make(chan struct{})
	s := newSite(t, llmtest.Script(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		<-typed
		return llmtest.Say("", sign("first"))(ctx, req)
	}, llmtest.Say("All done.")))
	s.worker()
	term := atTerminal(t, s.command("chat", "--id", s.id), "")
	term.expect("> ")
	term.press("Sign.\r")
	term.expect("has started")
	term.press("YES")
	term.expect("YES")
	close(typed)
	term.expect(question)
	term.press("\r")
	term.expect("\r\nRun call")
	term.press("n\r")
	term.expect("All done.")
	assert.Empty(t, s.ledger())
}
