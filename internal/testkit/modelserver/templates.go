package modelserver

// Both templates write ChatML with calls in <tool_call> tags. Each server works
// out from its template how to parse a call. A prompt that is to get the answer
// ends in answerCue, and any other in a newline.

// jinjaTemplate is for llama.cpp, which reads it from the model's file.
const jinjaTemplate = `
{%- if tools %}
	{{- '<|im_start|>system\n' }}
	{%- for tool in tools %}{{ (tool | tojson) + '\n' }}{% endfor %}
	{{- '<|im_end|>\n' }}
{%- endif %}
{%- for message in messages %}
	{{- '<|im_start|>' + message.role + '\n' + (message.content or '') }}
	{%- for call in message.tool_calls or [] %}
		{{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' + (call.function.arguments | tojson) + '}\n</tool_call>' }}
	{%- endfor %}
	{{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
	{{- '<|im_start|>assistant\n' }}
	{%- if not tools or messages[-1].role == 'tool' %}{{ '<|answer|>' }}{% endif %}
{%- endif %}`

// modelfile is for Ollama. One thread keeps a busy machine from stalling it.
const modelfile = `FROM ./toy.gguf
PARAMETER num_thread 1
TEMPLATE """
{{- if .Tools }}<|im_start|>system
{{ range .Tools }}{{ . }}
{{ end }}<|im_end|>
{{ end }}
{{- $last := "" }}
{{- range .Messages }}{{ $last = .Role }}<|im_start|>{{ .Role }}
{{ .Content }}
{{- if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
{{ if or (not .Tools) (eq $last "tool") }}<|answer|>{{ end }}"""
`
