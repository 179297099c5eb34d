package inbox

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/inbox/internal/editor"
	"github.com/toolloop/toolloop/protocol"
)

// submitDecision handles any of the forms on a call's page. It shows no success message:
// the page that it redirects to reads the outcome from the run.
func (h *Handler) submitDecision(w http.ResponseWriter, r *http.Request, c caller) error {
	if err := r.ParseForm(); err != nil {
		return unreadableForm(err)
	}
	id, callID, form := r.PathValue("id"), r.PathValue("call"), r.PostForm
	var err error
	switch form.Get("action") {
	case "approve", "edit":
		err = h.grantFromForm(r.Context(), c, id, callID, form)
	case "deny":
		err = h.submit(r.Context(), c, id, protocol.Decision{CallID: callID, Verdict: protocol.Denied, Reason: editor.Typed(form.Get("reason"))}, "")
	case "answer":
		err = h.answer(r.Context(), c, id, protocol.Answer{CallID: callID, Text: cmp.Or(form.Get("option"), editor.Typed(form.Get("answer")))})
	default:
		err = refuse(http.StatusBadRequest, "The form must approve, edit, deny or answer.")
	}
	// A child knows of the decision before its parent does, and only it has the result.
	if asker := form.Get("asker"); strings.HasPrefix(asker, id+"/") {
		id = asker
	}
	if redirectIfDone(w, r, h.paths.Call(id, callID), "", err) {
		return nil
	}
	return h.showRefusal(w, r, c, err)
}

func (h *Handler) grantFromForm(ctx context.Context, c caller, id, callID string, form url.Values) (err error) {
	d, seen := protocol.Decision{CallID: callID, Verdict: protocol.Granted}, form.Get("version")
	if seen == "" {
		return refuse(http.StatusBadRequest, "The form does not say which version of the call you saw, so nothing was granted.")
	}
	if form.Has("remember") {
		if d.Remember, err = strconv.Atoi(form.Get("remember")); err != nil {
			return refuse(http.StatusBadRequest, "The number of further calls must be a whole number.")
		}
	}
	if form.Get("action") == "edit" {
		if err := h.checkOpen(ctx, id); err != nil {
			return err
		}
		call, err := h.waitingCall(ctx, id, callID)
		if err != nil {
			return err
		}
		if h.version(call) != seen {
			return errChanged // The fields are those of other arguments.
		}
		edit, err := editor.New(call.Arguments)
		if err != nil {
			return err
		}
		if d.Arguments, err = edit.Apply(form); err != nil {
			return refuse(http.StatusBadRequest, "The edit is refused: %v.", err)
		}
	}
	return h.submit(ctx, c, id, d, seen)
}

// showRefusal shows the call as it now stands, with all that was typed.
func (h *Handler) showRefusal(w http.ResponseWriter, r *http.Request, c caller, refusal error) error {
	page, err := h.newCallPage(r, c)
	if err != nil {
		return refusal
	}
	form := r.PostForm
	page.Problem, page.Posted = h.asProblem(r, refusal), form
	if page.Call.Verdict != "" && page.Problem.Status == http.StatusConflict {
		page.Problem = refuse(http.StatusConflict, "This call had already been decided, so what you sent changed nothing.")
	}
	if form.Get("action") == "edit" && page.Pending != nil && page.Version == form.Get("version") {
		if page.Edit, err = editor.New(page.Pending.Arguments); err != nil {
			return err
		}
		_, _ = page.Edit.Apply(form) // This fills in the fields. The page has its problem already.
		return h.render(w, "call", page)
	}
	for i := 0; form.Has(editor.FieldName(i)); i++ {
		page.Unsent = append(page.Unsent, editor.Typed(form.Get(editor.FieldName(i))))
	}
	if typed := form.Get("reason") + form.Get("answer"); typed != "" && page.Pending == nil {
		page.Unsent = append(page.Unsent, editor.Typed(typed))
	}
	return h.render(w, "call", page)
}

// redirectIfDone sends the browser on to a page, unless what it asked for has failed. done names one of the notices.
func redirectIfDone(w http.ResponseWriter, r *http.Request, page, done string, err error) bool {
	if errors.Is(err, toolloop.ErrUnconfirmed) {
		done = "unconfirmed"
	} else if err != nil {
		return false
	}
	if done != "" {
		page += "?done=" + done
	}
	http.Redirect(w, r, page, http.StatusSeeOther)
	return true
}

func unreadableForm(err error) error {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return err
	}
	return refuse(http.StatusBadRequest, "The form cannot be read: %.200v", err)
}
