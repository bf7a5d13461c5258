# The part that every scratch stack has: one function, which changes with each step.
Description: A scratch stack of lambda-release selftest. If that is not running, remove it with selftest --clean.

Parameters:
  Name: {Type: String, Description: The name of the function and of what belongs to it.}
  Backend: {Type: String, Description: The name of the backend's stack.}
  Boundary: {Type: String, Description: The permissions boundary of the backend's roles. Empty means none.}
  Step: {Type: String, Description: What this deployment tries.}

Conditions:
  HasBoundary: !Not [!Equals [!Ref Boundary, ""]]

Resources:
  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${Name}
      RetentionInDays: 1

  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      PermissionsBoundary: !If [HasBoundary, !Ref Boundary, !Ref AWS::NoValue]
      Policies:
        - PolicyName: calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # No CreateLogGroup, or a late log line would bring the group back after the stack has gone.
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt Logs.Arn
              # Lambda asks for these even where a mapping is disabled.
              - Effect: Allow
                Action: ["sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ReceiveMessage"]
                Resource: !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${Name}

  Function:
    Type: AWS::Lambda::Function
    Properties:
      FunctionName: !Ref Name
      Description: !Sub Tests the backend ${Backend}.
      Runtime: python3.13
      Handler: index.handler
      Timeout: 30
      Role: !GetAtt Role.Arn
      Environment:
        Variables: {STEP: !Ref Step}
      Code:
        ZipFile: |
          import os
          import time
          import traceback


          def handler(event: dict[str, str], context: object) -> dict[str, object]:
              step = os.environ["STEP"]
              if "rawPath" in event:
                  return {"statusCode": 500}
              if "judged" in event and step.startswith("judge-"):
                  try:
                      raise RuntimeError("a bad version")
                  except RuntimeError:
                      if step == "judge-metrics":
                          raise
                      traceback.print_exc()
              time.sleep(int(event.get("sleep", "0")))
              if event.get("fail") == "true":
                  raise RuntimeError(f"failed on purpose in step {step}")
              return {"step": step, "echo": event.get("echo", "")}
