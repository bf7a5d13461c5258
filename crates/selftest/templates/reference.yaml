# Added to invoke.yaml once its parameter exists, as a dynamic reference needs it before the deployment starts.
Resources:
  Reference:
    Type: Custom::LambdaInvoke
    Properties:
      ServiceToken:
        Fn::ImportValue: !Sub ${Backend}-InvokeToken
      ServiceTimeout: 300
      FunctionName: !Ref Function
      Payload:
        echo: !Sub "{{resolve:ssm:/lambda-release-selftest/${Name}}}"
      Outputs: {Echo: /echo}

Outputs:
  Resolved:
    Value: !GetAtt Reference.Echo
