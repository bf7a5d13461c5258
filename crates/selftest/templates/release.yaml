# A release of the function, whose settings depend on the step.
Conditions:
  IsCanary: !Or [!Equals [!Ref Step, canary], !Equals [!Ref Step, warm-canary]]
  IsPruning: !Equals [!Ref Step, pruning]
  IsFailingHook: !Equals [!Ref Step, failing-hook]
  IsAlarm: !Equals [!Ref Step, alarm]
  IsStackRollback: !Equals [!Ref Step, stack-rollback]
  IsWarm: !Or [!Equals [!Ref Step, warm], !Equals [!Ref Step, warm-canary]]
  WatchesAlarm: !Or [!Condition IsCanary, !Condition IsAlarm]

Resources:
  Release:
    Type: Custom::LambdaRelease
    Properties:
      ServiceToken:
        Fn::ImportValue: !Sub ${Backend}-ReleaseToken
      # Short, so that a backend that never answers does not hold the stack for an hour.
      ServiceTimeout: !If [IsWarm, 1800, 300]
      # The reference to the mapping makes the release wait for it.
      Triggers: !If [IsPruning, !Ref Mapping, !Ref Step]
      Alias: live
      Functions: {App: !Ref Function}
      BeforeTraffic:
        - Function: App
          Payload: {fail: !If [IsFailingHook, "true", "false"]}
          Expect: {/step: !Ref Step}
      Steps: !If
        - WatchesAlarm
        - [{Weight: 25%, Wait: !If [IsAlarm, 90s, 15s]}]
        - !Ref AWS::NoValue
      Alarms: !If [WatchesAlarm, [!Ref Alarm], !Ref AWS::NoValue]
      KeepVersions: !If [IsPruning, 1, !Ref AWS::NoValue]
      ProvisionedConcurrencyConfig: !If [IsWarm, {ProvisionedConcurrentExecutions: 1}, !Ref AWS::NoValue]

  # Nothing writes this metric, so the alarm keeps the state that it is given.
  Alarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Ref Name
      Namespace: LambdaReleaseSelftest
      MetricName: !Ref Name
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore

  Queue:
    Type: AWS::SQS::Queue
    Condition: IsPruning
    Properties:
      QueueName: !Ref Name

  Mapping:
    Type: AWS::Lambda::EventSourceMapping
    Condition: IsPruning
    Properties:
      FunctionName: !Sub ${Function.Arn}:1
      EventSourceArn: !GetAtt Queue.Arn
      Enabled: false

  # Fails the stack once the release has landed.
  Trouble:
    Type: Custom::LambdaInvoke
    Condition: IsStackRollback
    Properties:
      ServiceToken:
        Fn::ImportValue: !Sub ${Backend}-InvokeToken
      ServiceTimeout: 300
      FunctionName: !Ref Function
      Qualifier: !GetAtt Release.App.Version
      Payload: {fail: "true"}
