Description: Relays lambda-release's events to a Slack channel, through Amazon Q Developer in chat applications.
Parameters:
  Workspace: {Type: String, Description: The id of the Slack workspace}
  Channel: {Type: String, Description: The id of the channel}
Resources:
  Topic:
    Type: AWS::SNS::Topic
  TopicPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [!Ref Topic]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: events.amazonaws.com}, Action: "sns:Publish", Resource: !Ref Topic}
  Rule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [lambda-release]
        detail:
          State: [AwaitingApproval, Held, Suspect, Released, RolledBack, Stuck, Failed]
      Targets:
        - Id: slack
          Arn: !Ref Topic
          InputTransformer:
            InputPathsMap: {message: $.detail.Message, release: $.detail.ReleaseId}
            InputTemplate: >-
              {"version": "1.0", "source": "custom", "content": {"description": "<message>"}, "metadata": {"threadId": "<release>"}}
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: chatbot.amazonaws.com}, Action: "sts:AssumeRole"}
  Slack:
    Type: AWS::Chatbot::SlackChannelConfiguration
    # GovCloud and China have no such service.
    Metadata: {cfn-lint: {config: {ignore_checks: [E3006]}}}
    Properties:
      ConfigurationName: lambda-release
      SlackWorkspaceId: !Ref Workspace
      SlackChannelId: !Ref Channel
      IamRoleArn: !GetAtt Role.Arn
      SnsTopicArns: [!Ref Topic]
