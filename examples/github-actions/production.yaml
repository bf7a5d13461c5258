# Ships the code that staging runs, byte for byte.
Alias: live
VersionDescription: commit ${COMMIT}
Functions:
  Orders:
    FunctionName: ${APP}-production-orders
    CodeFrom: ${APP}-staging-orders:live
Strategy: ${STRATEGY}
Alarms: ${APP}-production-errors
