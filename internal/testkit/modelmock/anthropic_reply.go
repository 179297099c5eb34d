package modelmock

import "github.com/toolloop/toolloop/llm"

func (anthropicProtocol) encoder(stream *eventStream) encoder {
	return &anthropicEncoder{stream: stream}
}

type anthropicEncoder struct {
	stream *eventStream
	index  int
	// open is the type of the block being written, if any.
	open string
}

func (e *anthropicEncoder) startBlock(kind string, block object) {
	e.stopBlock()
	e.open, block["type"] = kind, kind
	e.stream.named("content_block_start", object{"index": e.index, "content_block": block})
}

func (e *anthropicEncoder) delta(kind, field string, pieces ...string) {
	for _, piece := range pieces {
		e.stream.named("content_block_delta", object{"index": e.index, "delta": object{"type": kind, field: piece}})
	}
}

func (e *anthropicEncoder) stopBlock() {
	if e.open != "" {
		e.stream.named("content_block_stop", object{"index": e.index})
		e.index, e.open = e.index+1, ""
	}
}

func (e *anthropicEncoder) begin(thought *thought) {
	e.stream.named("message_start", object{"message": object{
		"type": "message", "id": "msg_mock", "role": "assistant", "content": []object{}, "stop_reason": nil,
		"usage": object{"input_tokens": 0, "output_tokens": 0},
	}})
	e.stream.named("ping", object{})
	if thought != nil {
		e.startBlock("thinking", object{"thinking": "", "signature": ""})
		e.delta("thinking_delta", "thinking", halves(thought.text)...)
		e.delta("signature_delta", "signature", thought.signature)
	}
}

func (e *anthropicEncoder) text(piece string) {
	if e.open != "text" {
		e.startBlock("text", object{"text": ""})
	}
	e.delta("text_delta", "text", piece)
}

func signNote(text string) string { return digest("note", text) }

// note writes the text before a call as the newest models do.
func (e *anthropicEncoder) note(text string) {
	e.startBlock("thinking", object{"thinking": "", "signature": ""})
	e.delta("thinking_delta", "thinking", halves(text)...)
	e.delta("signature_delta", "signature", signNote(text))
}

func (e *anthropicEncoder) call(call llm.Call) {
	e.startBlock("tool_use", object{"id": call.ID, "name": call.Name, "input": object{}})
	e.delta("input_json_delta", "partial_json", halves(call.Arguments)...)
}

func (e *anthropicEncoder) end(reply llm.Reply) {
	e.stopBlock()
	reason := "end_turn"
	switch {
	case reply.Stop == llm.StopTruncated:
		reason = "max_tokens"
	case reply.Stop == llm.StopRefused:
		reason = "refusal"
	case reply.Stop == llm.StopPaused:
		reason = "pause_turn"
	case len(reply.Message.Calls) > 0:
		reason = "tool_use"
	}
	e.stream.named("message_delta", object{"delta": object{"stop_reason": reason}, "usage": object{
		"input_tokens":                reply.Usage.InputTokens - reply.Usage.CachedTokens - reply.Usage.CacheWriteTokens,
		"cache_creation_input_tokens": reply.Usage.CacheWriteTokens,
		"cache_read_input_tokens":     reply.Usage.CachedTokens,
		"output_tokens":               reply.Usage.OutputTokens,
	}})
	e.stream.named("message_stop", object{})
}

func (e *anthropicEncoder) fail(body object) { e.stream.named("error", body) }
