# Ships the build that staging was given. The same files give the same zip.
Alias: live
VersionDescription: commit ${COMMIT}
Functions:
  Orders:
    FunctionName: ${APP}-production-orders
    Code: dist/orders
Strategy: ${STRATEGY}
Alarms: ${APP}-production-errors
