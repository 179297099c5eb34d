use_default_settings: true
server:
  limiter: false # it takes the worker for a bot
search:
  formats: [html, json]
