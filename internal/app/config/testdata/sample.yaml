task_queue: toolloop
model:
  provider: openai-chat          # anthropic | openai (Responses) | openai-chat (any compatible server)
  name: qwen3
  base_url: http://127.0.0.1:11434/v1
  api_key_env: OPENAI_API_KEY    # optional for a local server
  context_tokens: 128000
limits:
  max_steps: 1000                # the default for a run, and the most it may ask for
tools:
  http_fetch:
    allowed_hosts: [docs.python.org, "*.readthedocs.io"]
    denied_hosts: []
    https_only: true
    ports: [80, 443]
    allow_private_networks: false
  files:                         # read_file, list_files, search_files
    root: ./docs
  web_search:
    provider: searxng            # or brave, with api_key_env
    url: http://127.0.0.1:8888
  code_exec:
    sandbox: docker              # or subprocess, which also needs unsafe: true
    images: {python: "python:3.13-slim"}   # bash and sh use the python image unless given their own
    approval: always             # or never; any tool takes approval, timeout, attempts and task_queue
    timeout: 10s                 # the program's wall clock; the activity's timeout is this plus a margin
    output_dir: ./out            # where files that the program leaves in out/ arrive
    memory_mb: 256
    warm: 2
  wiki:                          # a further instance of a built-in tool, with a policy of its own
    type: http_fetch
    allowed_hosts: [wiki.corp.example]
    allowed_cidrs: [10.20.0.0/16]
  mcp:
    tracker: {command: [tracker-mcp, --stdio]}   # tools appear as tracker_<name>
