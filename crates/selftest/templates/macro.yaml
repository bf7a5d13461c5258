# A release that leaves its token, its triggers, its functions and the routing of a queue to the macro.
Resources:
  Release:
    Type: Custom::LambdaRelease
    Metadata:
      cfn-lint: {config: {ignore_checks: [E3003]}}
    Properties:
      ServiceTimeout: 300
      StackName: !Ref AWS::StackName
      Alias: live

  Queue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Ref Name

  Mapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref Function
      EventSourceArn: !GetAtt Queue.Arn
      Enabled: false

Outputs:
  Mapping:
    Value: !Ref Mapping
