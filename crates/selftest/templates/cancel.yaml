# An update that adds a release, and fails while that release runs. CloudFormation then cancels its Create.
Conditions:
  IsCancelled: !Equals [!Ref Step, cancelled-create]

Resources:
  # Slows the rollback, so that the release has landed when its Delete comes. That is the harder case to undo.
  Pause:
    Type: Custom::LambdaInvoke
    Properties:
      ServiceToken:
        Fn::ImportValue: !Sub ${Backend}-InvokeToken
      ServiceTimeout: 300
      Triggers: !Ref Step
      FunctionName: !Ref Function
      InvokeOn: [Rollback]
      Payload: {sleep: "20"}

  Release:
    Type: Custom::LambdaRelease
    Condition: IsCancelled
    DependsOn: Pause
    Properties:
      ServiceToken:
        Fn::ImportValue: !Sub ${Backend}-ReleaseToken
      ServiceTimeout: 300
      Alias: live
      Functions: {App: !Ref Function}
      Bake: 20s

  Trouble:
    Type: Custom::LambdaInvoke
    Condition: IsCancelled
    DependsOn: Pause
    Properties:
      ServiceToken:
        Fn::ImportValue: !Sub ${Backend}-InvokeToken
      ServiceTimeout: 300
      FunctionName: !Ref Function
      Payload: {sleep: "5", fail: "true"}
