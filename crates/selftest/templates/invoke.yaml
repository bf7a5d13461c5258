# An invocation whose only changing property is an attribute of another resource.
Resources:
  Setting:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /lambda-release-selftest/${Name}
      Type: String
      Value: !Ref Step

  Invocation:
    Type: Custom::LambdaInvoke
    Properties:
      ServiceToken:
        Fn::ImportValue: !Sub ${Backend}-InvokeToken
      ServiceTimeout: 300
      Triggers: !GetAtt Setting.Value
      FunctionName: !Ref Function
      Payload: {echo: !Ref Name}
      Outputs: {Step: /step, Echo: /echo}

Outputs:
  Step:
    Value: !GetAtt Invocation.Step
  Echo:
    Value: !GetAtt Invocation.Echo
