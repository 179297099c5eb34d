package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/toolloop/toolloop/internal/app/assemble"
	"github.com/toolloop/toolloop/internal/app/config"
	"github.com/toolloop/toolloop/llm"
)

// modelCheckTimeout lets a local server load its model and read every tool's schema.
const modelCheckTimeout = 3 * time.Minute

func (d *doctor) checkModels(ctx context.Context, specs []llm.Tool) {
	chain, err := d.config.Chain()
	switch {
	case errors.Is(err, config.ErrNoModel) && d.flags.File == "" && d.hasWorker:
		d.add(finding{"model", statusWarning, "not checked: the worker that polls has its own. To check a ready-made worker's, name its file with --config"})
	case err != nil:
		d.report("model", "", err)
	}
	d.checkChain(ctx, "", chain, specs)
}

func (d *doctor) checkAgentsModels(ctx context.Context, box assemble.Toolbox) {
	for _, name := range d.config.AgentNames() {
		chain, _ := d.config.ChainOf(name) // It fails only for want of the main model, which has been reported.
		d.checkChain(ctx, " for agents."+name, chain, assemble.Specs(box.Pick(d.config.Agents[name].Value.Tools)))
	}
}

func (d *doctor) checkChain(ctx context.Context, user string, chain []config.ModelEntry, specs []llm.Tool) {
	for _, m := range chain {
		found, err := checkModel(ctx, m, specs)
		if err != nil {
			found = finding{m.Path, statusFailed, err.Error()}
		}
		found.Check += user
		d.add(found)
	}
}

// checkModel spends a few tokens: nothing less proves the key, the credit and the model's name.
func checkModel(ctx context.Context, m config.ModelEntry, specs []llm.Tool) (finding, error) {
	ctx, cancel := context.WithTimeout(ctx, modelCheckTimeout)
	defer cancel()
	model, err := assemble.NewModel(m.Model)
	if err != nil {
		return finding{}, err
	}
	for _, spec := range specs {
		if err := assemble.CheckTools(model, []llm.Tool{spec}); err != nil {
			return finding{}, err
		}
	}
	tooMany := assemble.CheckTools(model, specs)
	if tooMany != nil {
		specs = nil
	}
	reply, err := model.Complete(ctx, llm.Request{Tools: specs, Messages: []llm.Message{{Role: llm.RoleUser, Text: "Call no tool, and reply with the word: ok"}}})
	if err != nil {
		return finding{}, err
	}
	if tooMany != nil {
		return finding{m.Path, statusWarning, fmt.Sprintf("%s answers, but a run will be refused unless it narrows its tools: %v", m.Name, tooMany)}, nil
	}
	// Some servers know the size only once the call has loaded the model.
	served := 0
	if sizer, ok := model.(llm.ContextSizer); ok {
		if served, err = sizer.ContextTokens(ctx); err != nil {
			return finding{m.Path, statusWarning, fmt.Sprintf("%s answers, but asking for its context size failed: %v", m.Name, err)}, nil
		}
	}
	status, size := judgeContext(m.ContextTokens, served, reply.Usage.InputTokens)
	return finding{m.Path, status, fmt.Sprintf("%s answers, with %d tools offered; %s", m.Name, len(specs), size)}, nil
}

// judgeContext takes sizes in tokens, of which zero is unknown.
func judgeContext(configured, served, prompt int) (status, detail string) {
	status, size := statusOK, cmp.Or(configured, served)
	switch {
	case size == 0:
		return status, "the server does not say its context size, so set context_tokens if it is under 128000"
	case served == 0:
		detail = fmt.Sprintf("its context is %d tokens as configured, which the server does not confirm", size)
	case served < size:
		status, size = statusWarning, served
		detail = fmt.Sprintf("its context is %d tokens, says the server, and that holds rather than context_tokens: %d", served, configured)
	case served > size:
		detail = fmt.Sprintf("its context is %d tokens as configured, of the server's %d", size, served)
	default:
		detail = fmt.Sprintf("its context is %d tokens, says the server", size)
	}
	if prompt > size/2 {
		return statusWarning, detail + fmt.Sprintf("; the tools alone take %d, so enlarge the context or offer fewer", prompt)
	}
	return status, detail
}
