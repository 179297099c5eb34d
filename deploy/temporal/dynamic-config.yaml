# These two cut the time that the server adds to each step of a run.
system.enableActivityEagerExecution:
  - value: true
history.transferProcessorMaxPollRPS:
  - value: 5000

frontend.enableServerVersionCheck:
  - value: false
