# Temporal's dynamic configuration, which it reads again every minute.

# The check would send the cluster's id to Temporal every day.
frontend.enableServerVersionCheck: [{value: false}]

# At the default of 20, a task can wait 50 ms between any two steps.
history.transferProcessorMaxPollRPS: [{value: 1000}]
