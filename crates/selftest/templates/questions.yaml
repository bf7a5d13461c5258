# Native resources, to see what AWS itself does.
Conditions:
  IsCreate: !Equals [!Ref Step, create]

Resources:
  Version:
    Type: AWS::Lambda::Version
    Properties:
      FunctionName: !Ref Function

  Live:
    Type: AWS::Lambda::Alias
    Properties:
      FunctionName: !Ref Function
      FunctionVersion: !GetAtt Version.Version
      Name: live

  BehindUrl:
    Type: AWS::Lambda::Alias
    Properties:
      FunctionName: !Ref Function
      FunctionVersion: !GetAtt Version.Version
      Name: url

  Url:
    Type: AWS::Lambda::Url
    DependsOn: BehindUrl
    Properties:
      TargetFunctionArn: !GetAtt Function.Arn
      Qualifier: url
      AuthType: AWS_IAM

  # An update takes this out of the stack. It is deleted with the function.
  Retained:
    Type: AWS::Lambda::Alias
    Condition: IsCreate
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      FunctionName: !Ref Function
      FunctionVersion: $LATEST
      Name: retained

  # Keeps that update going for long enough to look at it.
  Pause:
    Type: Custom::LambdaInvoke
    Properties:
      ServiceToken:
        Fn::ImportValue: !Sub ${Backend}-InvokeToken
      ServiceTimeout: 300
      Triggers: !Ref Step
      FunctionName: !Ref Function
      InvokeOn: [Update]
      Payload: {sleep: "6"}

Outputs:
  Url:
    Value: !GetAtt Url.FunctionUrl
