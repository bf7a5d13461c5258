# A canary that only Analysis watches.
Conditions:
  IsByMetrics: !Equals [!Ref Step, judge-metrics]

Resources:
  Release:
    Type: Custom::LambdaRelease
    Properties:
      ServiceToken:
        Fn::ImportValue: !Sub ${Backend}-ReleaseToken
      ServiceTimeout: 1500
      Triggers: !Ref Step
      Alias: live
      Functions: {App: !Ref Function}
      Steps: [{Weight: 50%, Wait: 8m}]
      Analysis:
        Logs: !If [IsByMetrics, false, true]
