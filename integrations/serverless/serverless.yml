service: shop

provider:
  name: aws
  runtime: nodejs22.x
  versionFunctions: false

functions:
  orders:
    handler: index.handler
    environment:
      GREETING: Hello
    events:
      - httpApi: GET /orders
      - schedule: rate(1 day)

resources:
  Transform: [LambdaRelease]
  Resources:
    Release:
      Type: Custom::LambdaRelease
      Properties:
        StackName: !Ref AWS::StackName
        Alias: live
        BeforeTraffic:
          - Function: OrdersLambdaFunction
            Expect: { /statusCode: 200 }
        Strategy: Canary10Percent5Minutes
        KeepVersions: 5
