AWSTemplateFormatVersion: "2010-09-09"
Description: Two functions that are released together, by a canary that is judged, and that a person approves.

Parameters:
  Backend:
    Type: String
    Default: lambda-release
    Description: The name of the backend's stack.
  Revision:
    Type: String
    Description: Anything that changes when the code does, such as a commit id.
  StepWait:
    Type: String
    Default: 5m
    Description: How long each step lasts. Metrics take a minute or two to arrive.

Resources:
  Orders:
    Type: AWS::Lambda::Function
    Properties:
      Runtime: python3.13
      Handler: index.handler
      Role: !GetAtt Role.Arn
      Environment:
        Variables: {REVISION: !Ref Revision}
      Code:
        ZipFile: |
          def handler(event: dict[str, str], context: object) -> dict[str, object]:
              if event.get("path") == "/health":
                  return {"statusCode": 200}
              return {"statusCode": 201, "body": "ordered"}

  Billing:
    Type: AWS::Lambda::Function
    Properties:
      Runtime: python3.13
      Handler: index.handler
      Role: !GetAtt Role.Arn
      Environment:
        Variables: {REVISION: !Ref Revision}
      Code:
        ZipFile: |
          def handler(event: dict[str, str], context: object) -> dict[str, object]:
              return {"statusCode": 201, "body": "billed"}

  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns:
        - !Sub arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole

  Release:
    Type: Custom::LambdaRelease
    Properties:
      ServiceToken:
        Fn::ImportValue: !Sub ${Backend}-ReleaseToken
      Triggers: !Ref Revision
      Alias: live
      Functions:
        Billing: !Ref Billing
        Orders:
          FunctionName: !Ref Orders
          DependsOn: [Billing]
      BeforeTraffic:
        - Function: Orders
          Payload: {httpMethod: GET, path: /health}
          Expect: {/statusCode: 200}
      Steps:
        - {Weight: 10%, Wait: !Ref StepWait, Approval: 30m}
        - {Weight: 50%, Wait: !Ref StepWait}
      Analysis: true
      KeepVersions: 5

Outputs:
  Orders:
    Value: !Ref Orders
  Billing:
    Value: !Ref Billing
  ReleaseId:
    Value: !GetAtt Release.ReleaseId
