# Uploads the folder that was just built, and tries it before it gets any traffic.
Alias: live
VersionDescription: commit ${COMMIT}
Functions:
  Orders:
    FunctionName: ${APP}-staging-orders
    Code: dist/orders
BeforeTraffic:
  - Function: Orders
    Payload: {rawPath: /health}
    Expect: {/statusCode: 200, /body/healthy: true}
