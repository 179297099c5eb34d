package modelmock

import (
	"fmt"
	"maps"
	"strings"

	"github.com/toolloop/toolloop/llm"
)

func (responsesProtocol) encoder(stream *eventStream) encoder {
	return &responsesEncoder{stream: stream, output: []object{}}
}

type responsesEncoder struct {
	stream   *eventStream
	sequence int
	output   []object
	// said is the text of the message that is still open.
	said strings.Builder
}

func (e *responsesEncoder) send(name string, event object) {
	event["sequence_number"] = e.sequence
	e.sequence++
	e.stream.named(name, event)
}

func (e *responsesEncoder) itemID(prefix string) string {
	return fmt.Sprintf("%s_mock%d", prefix, len(e.output))
}

func (e *responsesEncoder) open(item object) {
	e.send("response.output_item.added", object{"output_index": len(e.output), "item": item})
}

func (e *responsesEncoder) delta(kind, prefix, piece string) {
	e.send("response."+kind+".delta", object{"output_index": len(e.output), "item_id": e.itemID(prefix), "delta": piece})
}

func (e *responsesEncoder) done(item object) {
	e.send("response.output_item.done", object{"output_index": len(e.output), "item": item})
	e.output = append(e.output, item)
}

func (e *responsesEncoder) begin(thought *thought) {
	e.send("response.created", object{"response": object{"object": "response", "status": "in_progress", "error": nil, "output": e.output}})
	if thought == nil {
		return
	}
	// Only the done event holds the whole of encrypted_content.
	early := object{"type": "reasoning", "id": e.itemID("rs"), "summary": []object{}, "encrypted_content": halves(thought.signature)[0]}
	e.open(early)
	e.delta("reasoning_summary_text", "rs", thought.text)
	whole := maps.Clone(early)
	whole["summary"] = []object{{"type": "summary_text", "text": thought.text}}
	whole["encrypted_content"] = thought.signature
	e.done(whole)
	e.output[0] = early
}

func (e *responsesEncoder) message(status string, content ...object) object {
	return object{"type": "message", "id": e.itemID("msg"), "role": "assistant", "status": status, "content": append([]object{}, content...)}
}

func (e *responsesEncoder) text(piece string) {
	if piece == "" {
		return
	}
	if e.said.Len() == 0 {
		e.open(e.message("in_progress"))
	}
	e.said.WriteString(piece)
	e.delta("output_text", "msg", piece)
}

func (e *responsesEncoder) closeMessage() {
	if e.said.Len() > 0 {
		e.done(e.message("completed", object{"type": "output_text", "text": e.said.String(), "annotations": []object{}}))
		e.said.Reset()
	}
}

func (e *responsesEncoder) call(call llm.Call) {
	e.closeMessage()
	item := object{"type": "function_call", "id": e.itemID("fc"), "call_id": call.ID, "name": call.Name, "arguments": "", "status": "in_progress"}
	e.open(item)
	for _, piece := range halves(call.Arguments) {
		e.delta("function_call_arguments", "fc", piece)
	}
	item["arguments"], item["status"] = call.Arguments, "completed"
	e.done(item)
}

func (e *responsesEncoder) end(reply llm.Reply) {
	e.closeMessage()
	response := object{"object": "response", "error": nil, "output": e.output, "usage": object{
		"input_tokens":         reply.Usage.InputTokens,
		"output_tokens":        reply.Usage.OutputTokens,
		"total_tokens":         reply.Usage.Total(),
		"input_tokens_details": object{"cached_tokens": reply.Usage.CachedTokens, "cache_write_tokens": reply.Usage.CacheWriteTokens},
	}}
	status := "completed"
	if reason := map[llm.Stop]string{llm.StopTruncated: "max_output_tokens", llm.StopRefused: "content_filter"}[reply.Stop]; reason != "" {
		status, response["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	response["status"] = status
	e.send("response."+status, object{"response": response})
}

func (e *responsesEncoder) fail(body object) {
	e.send("response.failed", object{"response": object{"object": "response", "status": "failed", "error": body["error"], "output": e.output}})
}
