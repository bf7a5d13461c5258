AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: lambda-release publishes, aliases, invokes and releases Lambda functions for stacks and pipelines.

Parameters:
  FunctionPrefix:
    Type: String
    Default: ""
    AllowedPattern: "[A-Za-z0-9_-]{0,64}"
    ConstraintDescription: must be the start of a function name, with no wildcard
    Description: The backend reaches only functions whose names start with this. Empty means all functions.
  SpokeRoleName:
    Type: String
    Default: ""
    AllowedPattern: "[A-Za-z0-9_+=,.@-]{0,64}"
    ConstraintDescription: must be the name of a role, with no path or wildcard
    Description: The only role that the backend may assume in other accounts. Empty means no other account.
  ExternalId:
    Type: String
    Default: ""
    AllowedPattern: "([A-Za-z0-9_+=,.@:/-]{2,})?"
    MaxLength: 1224
    ConstraintDescription: must be empty, or 2 to 1224 letters, digits and _+=,.@:/-
    Description: The external id to send when assuming the spoke role. Empty means none.
  MacroName:
    Type: String
    Default: LambdaRelease
    AllowedPattern: "[A-Za-z0-9_-]*"
    ConstraintDescription: must hold only letters, digits, hyphens and underscores
    Description: The name that templates list under Transform. Empty means no macro.
  Architecture:
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
    Description: What the binaries were built for.
  LogRetentionDays:
    Type: Number
    Default: 90
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    Description: How long the backend's logs are kept.
  WorkerConcurrency:
    Type: String
    Default: ""
    AllowedPattern: "([2-9]|[1-9][0-9]{1,3})?"
    ConstraintDescription: must be empty, or a number from 2 to 9999
    Description: >-
      Concurrency reserved for the worker, so that a bad version which uses up the account's cannot block its own undo.
      One is for the patrol, and each other lets a release work. Empty means none, as a new account cannot reserve any.
  WorkerMemory:
    Type: Number
    Default: 512
    MinValue: 256
    MaxValue: 10240
    Description: The worker's memory in MB, which buys it CPU. The most restricted new accounts refuse more than 512.
  NotificationEmail:
    Type: String
    Default: ""
    AllowedPattern: "([^@ ]+@[^@ ]+)?"
    ConstraintDescription: must be empty, or one email address
    Description: An address to subscribe to NotificationTopicArn, or with none to a topic of the backend's own.
  NotificationTopicArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:sns:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_-]{1,256})?"
    ConstraintDescription: must be empty, or the ARN of a standard SNS topic
    Description: A topic in this Region that is told of approvals, bad endings and the backend's alarms. Empty means none.
  PermissionsBoundary:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:iam::([0-9]{12}|aws):policy/.+)?"
    ConstraintDescription: must be empty, or the ARN of a managed policy
    Description: The permissions boundary of every role. Empty means none.
  LogGroupPrefix:
    Type: String
    Default: ""
    AllowedPattern: "[A-Za-z0-9_./#*-]{0,512}"
    ConstraintDescription: must be the start of a log group's name, in which * stands for any text
    Description: >-
      Analysis reads the log groups /aws/lambda/<FunctionPrefix>*, and also those whose names start with this.
      Empty means no others.
  ParameterPrefix:
    Type: String
    Default: ""
    AllowedPattern: "([A-Za-z0-9_.-][A-Za-z0-9_./-]*)?"
    ConstraintDescription: must be the start of a parameter name, with no leading slash or wildcard
    Description: The backend reads only SSM parameters whose names start with this, leading slash aside. Empty means all.
  PayloadRetentionDays:
    Type: String
    Default: ""
    AllowedPattern: "([1-9][0-9]{0,3})?"
    ConstraintDescription: must be empty, or a number from 1 to 9999
    Description: How long stored payloads and results are kept. History and rollback never expire. Empty means for ever.

Conditions:
  HasLogGroupPrefix: !Not [!Equals [!Ref LogGroupPrefix, ""]]
  HasEmail: !Not [!Equals [!Ref NotificationEmail, ""]]
  HasGivenTopic: !Not [!Equals [!Ref NotificationTopicArn, ""]]
  HasOwnTopic: !And [!Condition HasEmail, !Not [!Condition HasGivenTopic]]
  HasTopic: !Or [!Condition HasEmail, !Condition HasGivenTopic]
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundary, ""]]
  HasWorkerConcurrency: !Not [!Equals [!Ref WorkerConcurrency, ""]]
  HasSpokeRole: !Not [!Equals [!Ref SpokeRoleName, ""]]
  HasMacro: !Not [!Equals [!Ref MacroName, ""]]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    # These sizes buy CPU, not memory: see docs/contributing/performance.md.
    MemorySize: 256
    Timeout: 900
    Environment:
      Variables:
        BACKEND_STACK_ID: !Ref AWS::StackId
        JOURNAL_TABLE: !Ref Journal
        STATE_MACHINE: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-releases
        SPOKE_ROLE_NAME: !Ref SpokeRoleName
        EXTERNAL_ID: !Ref ExternalId

# Function names are fixed because a ServiceToken cannot change: renaming one would strand every stack that uses it.
# The worker is upgraded last: every front door then understands what it stores, and no later failure can roll it back.
Resources:
  Journal:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      PointInTimeRecoverySpecification:
        PointInTimeRecoveryEnabled: true

  Releases:
    Type: AWS::StepFunctions::StateMachine
    Properties:
      StateMachineName: !Sub ${AWS::StackName}-releases
      RoleArn: !GetAtt ReleasesRole.Arn
      Definition:
        Comment: Calls the worker until it says that the release has ended.
        StartAt: Work
        States:
          Work:
            Type: Task
            Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-release-worker
            Retry:
              - ErrorEquals:
                  - Transient
                  - Lambda.TooManyRequestsException
                  - Lambda.ServiceException
                  - Lambda.AWSLambdaException
                  - Lambda.SdkClientException
                  - Lambda.ClientExecutionTimeoutException
                IntervalSeconds: 1
                BackoffRate: 2
                MaxDelaySeconds: 30
                MaxAttempts: 40
              # A crash or a timeout. The third fails the execution, and Rescue takes over.
              - ErrorEquals: [States.ALL]
                IntervalSeconds: 1
                BackoffRate: 2
                MaxAttempts: 2
            Next: Ended?
          Ended?:
            Type: Choice
            Choices:
              - {Variable: $.done, BooleanEquals: true, Next: Done}
            Default: Wait
          Wait:
            Type: Wait
            SecondsPath: $.wait
            Next: Work
          Done:
            Type: Succeed
  ReleasesRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: states.amazonaws.com}
            Action: sts:AssumeRole
            Condition:
              StringEquals: {"aws:SourceAccount": !Ref AWS::AccountId}
      Policies:
        - PolicyName: calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-release-worker

  # A Catch would not see an execution that is stopped or runs out of history. This rule does.
  Rescue:
    Type: AWS::Events::Rule
    Properties:
      Description: Has the worker undo and answer a release whose execution ended early.
      EventPattern:
        source: [aws.states]
        detail-type: [Step Functions Execution Status Change]
        detail:
          status: [FAILED, TIMED_OUT, ABORTED]
          stateMachineArn: [!Ref Releases]
      Targets:
        - Id: worker
          Arn: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-release-worker
  RescuePermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref ReleaseWorker
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt Rescue.Arn

  PatrolSchedule:
    Type: AWS::Events::Rule
    Properties:
      Name: !Sub ${AWS::StackName}-patrol
      Description: Has the worker recover lost releases, count stuck ones, send late events and drop old payloads.
      ScheduleExpression: rate(5 minutes)
      Targets:
        - Id: worker
          Arn: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-release-worker
          Input: !Sub '{"patrol": {"payload_retention_days": "${PayloadRetentionDays}"}}'
  PatrolPermission:
    Type: AWS::Lambda::Permission
    # Lambda may refuse two permissions that are added at once.
    DependsOn: RescuePermission
    Properties:
      FunctionName: !Ref ReleaseWorker
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt PatrolSchedule.Arn

  OwnTopic:
    Type: AWS::SNS::Topic
    Condition: HasOwnTopic
    Properties:
      DisplayName: lambda-release
  EmailSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasEmail
    # The linter tries NotificationTopicArn's empty default, which the condition rules out.
    Metadata: {cfn-lint: {config: {ignore_checks: [W1030]}}}
    Properties:
      TopicArn: !If [HasOwnTopic, !Ref OwnTopic, !Ref NotificationTopicArn]
      Protocol: email
      Endpoint: !Ref NotificationEmail
  Notifications:
    Type: AWS::Events::Rule
    Condition: HasTopic
    Properties:
      Description: Tells the topic of releases that wait for approval, meet a hold or end badly.
      EventPattern:
        source: [lambda-release]
        detail-type: [Release State Change]
        detail:
          Backend: [!Ref AWS::StackName]
          State: [AwaitingApproval, Held, Suspect, RolledBack, Stuck, Failed]
      Targets:
        - Id: topic
          Arn: !If [HasOwnTopic, !Ref OwnTopic, !Ref NotificationTopicArn]
          RoleArn: !GetAtt NotificationsRole.Arn
          # It arrives in quotes. EventBridge delivers only JSON, and drops what a bare <placeholder> makes of a string.
          InputPath: $.detail.Message
  NotificationsRole:
    Type: AWS::IAM::Role
    Condition: HasTopic
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sts:AssumeRole
            Condition:
              StringEquals: {"aws:SourceAccount": !Ref AWS::AccountId}
      Policies:
        - PolicyName: calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: "sns:Publish", Resource: !If [HasOwnTopic, !Ref OwnTopic, !Ref NotificationTopicArn]}

  # Each patrol counts again. Between two counts the alarm keeps its state.
  StuckAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-stuck
      AlarmDescription: A release could not put every alias back, and has not been mended. Run lambda-release list --stuck.
      AlarmActions: !If [HasTopic, [!If [HasOwnTopic, !Ref OwnTopic, !Ref NotificationTopicArn]], []]
      Namespace: LambdaRelease
      MetricName: Unmended
      Dimensions:
        - {Name: Backend, Value: !Ref AWS::StackName}
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore

  LostRescueAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-lost-rescue
      AlarmDescription: An execution ended early and the worker could not undo its release. Run lambda-release abort on it.
      AlarmActions: !If [HasTopic, [!If [HasOwnTopic, !Ref OwnTopic, !Ref NotificationTopicArn]], []]
      Namespace: AWS/Lambda
      MetricName: AsyncEventsDropped
      Dimensions:
        - {Name: FunctionName, Value: !Sub "${AWS::StackName}-release-worker"}
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  # A worker that fails or is throttled is called again at least once a minute, for as long as a release needs it.
  NoProgressAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-no-progress
      AlarmDescription: The worker keeps failing, so a release may be live and unwatched. See the worker's log.
      AlarmActions: !If [HasTopic, [!If [HasOwnTopic, !Ref OwnTopic, !Ref NotificationTopicArn]], []]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions:
        - {Name: FunctionName, Value: !Sub "${AWS::StackName}-release-worker"}
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 5
      DatapointsToAlarm: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  ThrottledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-throttled
      AlarmDescription: The worker is throttled, so a release may be live and unwatched. Set or raise WorkerConcurrency.
      AlarmActions: !If [HasTopic, [!If [HasOwnTopic, !Ref OwnTopic, !Ref NotificationTopicArn]], []]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions:
        - {Name: FunctionName, Value: !Sub "${AWS::StackName}-release-worker"}
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 5
      DatapointsToAlarm: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  Macro:
    Type: AWS::CloudFormation::Macro
    Condition: HasMacro
    Properties:
      Name: !Ref MacroName
      Description: Releases a function whenever it changes, and routes its events through the alias.
      FunctionName: !GetAtt TemplateMacro.Arn

  Reach:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: For roles that work on functions. Other accounts only through the spoke role, and never the backend itself.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - !If
            - HasSpokeRole
            - Effect: Allow
              Action: sts:AssumeRole
              Resource: !Sub arn:${AWS::Partition}:iam::*:role/${SpokeRoleName}
            - !Ref AWS::NoValue
          - Effect: Deny
            Action: lambda:*
            Resource:
              - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-version-resource*
              - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-alias-resource*
              - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-invoke-resource*
              - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-release-resource*
              - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-version-action*
              - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-alias-action*
              - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-invoke-action*
              - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-release-action*
              - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-release-worker*
              - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-template-macro*

  Deployer:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Lets a stack's or a pipeline's role use lambda-release, with all of the backend's reach.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: lambda:InvokeFunction
            Resource:
              - !GetAtt VersionResource.Arn
              - !GetAtt AliasResource.Arn
              - !GetAtt InvokeResource.Arn
              - !GetAtt ReleaseResource.Arn
              - !GetAtt VersionAction.Arn
              - !GetAtt AliasAction.Arn
              - !GetAtt InvokeAction.Arn
              - !GetAtt ReleaseAction.Arn
              - !GetAtt TemplateMacro.Arn
          # CodePipeline needs this of a pipeline's role for any Lambda action.
          - Effect: Allow
            Action: lambda:ListFunctions
            Resource: "*"

  Operator:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Lets a person use the lambda-release command, with all of the backend's reach.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"]
            Resource: !GetAtt Journal.Arn
          - Effect: Allow
            Action: states:StartExecution
            Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-releases
          - Effect: Allow
            Action: ["cloudformation:DescribeStacks", "cloudformation:GetTemplate", "cloudformation:ListStackResources"]
            Resource: !Sub arn:${AWS::Partition}:cloudformation:*:${AWS::AccountId}:stack/*
          - Effect: Allow
            Action:
              - lambda:GetAlias
              - lambda:GetFunction
              - lambda:GetPolicy
              - lambda:GetProvisionedConcurrencyConfig
              - lambda:ListAliases
              - lambda:ListDurableExecutionsByFunction
              - lambda:ListProvisionedConcurrencyConfigs
              - lambda:ListVersionsByFunction
            Resource: !Sub arn:${AWS::Partition}:lambda:*:${AWS::AccountId}:function:${FunctionPrefix}*
          - Effect: Allow
            Action:
              - cloudwatch:DescribeAlarms
              - cloudwatch:GetMetricData
              - lambda:ListEventSourceMappings
              - organizations:ListAccountsForParent
              - organizations:ListOrganizationalUnitsForParent
            Resource: "*"
          - Effect: Allow
            Action: logs:FilterLogEvents
            Resource:
              - !Sub arn:${AWS::Partition}:logs:*:${AWS::AccountId}:log-group:/aws/lambda/${FunctionPrefix}*
              - !If
                - HasLogGroupPrefix
                - !Sub arn:${AWS::Partition}:logs:*:${AWS::AccountId}:log-group:${LogGroupPrefix}*
                - !Ref AWS::NoValue
          - !If
            - HasSpokeRole
            - Effect: Allow
              Action: sts:AssumeRole
              Resource: !Sub arn:${AWS::Partition}:iam::*:role/${SpokeRoleName}
            - !Ref AWS::NoValue

  Viewer:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Lets a person use status, list, history and show, and change nothing.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # Payloads, parameters, results and reply URLs lie in other partitions.
          - Effect: Allow
            Action: ["dynamodb:GetItem", "dynamodb:Query"]
            Resource: !GetAtt Journal.Arn
            Condition:
              ForAllValues:StringLike: {"dynamodb:LeadingKeys": ["release#*", "function#*", "index#*"]}
          - Effect: Allow
            Action: cloudformation:DescribeStacks
            Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${AWS::StackName}/*
          - Effect: Allow
            Action: cloudformation:ListStackResources
            Resource: !Sub arn:${AWS::Partition}:cloudformation:*:${AWS::AccountId}:stack/*
          - Effect: Allow
            Action: ["lambda:GetAlias", "lambda:ListAliases"]
            Resource: !Sub arn:${AWS::Partition}:lambda:*:${AWS::AccountId}:function:${FunctionPrefix}*

  VersionResource:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-version-resource
      CodeUri: target/lambda/version-resource
      Role: !GetAtt VersionResourceRole.Arn
      MemorySize: 512
      EventInvokeConfig: {MaximumRetryAttempts: 2, MaximumEventAgeInSeconds: 3600}
  VersionResourceLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-version-resource
      RetentionInDays: !Ref LogRetentionDays
  VersionResourceRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns: [!Ref Reach]
      Policies:
        - PolicyName: calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt VersionResourceLogs.Arn
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: !GetAtt Journal.Arn
              - Effect: Allow
                Action: cloudformation:DescribeStacks
                Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/*
              - Effect: Allow
                Action:
                  - lambda:GetFunction
                  - lambda:GetPolicy
                  - lambda:ListAliases
                  - lambda:ListDurableExecutionsByFunction
                  - lambda:ListProvisionedConcurrencyConfigs
                  - lambda:ListVersionsByFunction
                  - lambda:PublishVersion
                Resource: !Sub arn:${AWS::Partition}:lambda:*:${AWS::AccountId}:function:${FunctionPrefix}*
              # Qualified ARNs only: without a qualifier this action deletes the whole function.
              - Effect: Allow
                Action: lambda:DeleteFunction
                Resource: !Sub arn:${AWS::Partition}:lambda:*:${AWS::AccountId}:function:${FunctionPrefix}*:*
              - Effect: Allow
                Action: lambda:ListEventSourceMappings
                Resource: "*"

  AliasResource:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-alias-resource
      CodeUri: target/lambda/alias-resource
      Role: !GetAtt AliasResourceRole.Arn
      EventInvokeConfig: {MaximumRetryAttempts: 2, MaximumEventAgeInSeconds: 3600}
  AliasResourceLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-alias-resource
      RetentionInDays: !Ref LogRetentionDays
  AliasResourceRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      Policies:
        - PolicyName: calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt AliasResourceLogs.Arn
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: !GetAtt Journal.Arn
              - Effect: Allow
                Action: states:StartExecution
                Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-releases
              - Effect: Allow
                Action: cloudformation:DescribeStacks
                Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/*

  InvokeResource:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-invoke-resource
      CodeUri: target/lambda/invoke-resource
      Role: !GetAtt InvokeResourceRole.Arn
      EventInvokeConfig: {MaximumRetryAttempts: 2, MaximumEventAgeInSeconds: 3600}
  InvokeResourceLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-invoke-resource
      RetentionInDays: !Ref LogRetentionDays
  InvokeResourceRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns: [!Ref Reach]
      Policies:
        - PolicyName: calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt InvokeResourceLogs.Arn
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: !GetAtt Journal.Arn
              - Effect: Allow
                Action: states:StartExecution
                Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-releases
              - Effect: Allow
                Action: cloudformation:DescribeStacks
                Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/*
              - Effect: Allow
                Action: ["lambda:GetFunction", "lambda:InvokeFunction"]
                Resource: !Sub arn:${AWS::Partition}:lambda:*:${AWS::AccountId}:function:${FunctionPrefix}*
              - Effect: Allow
                Action: ["organizations:ListAccountsForParent", "organizations:ListOrganizationalUnitsForParent"]
                Resource: "*"

  ReleaseResource:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-release-resource
      CodeUri: target/lambda/release-resource
      Role: !GetAtt ReleaseResourceRole.Arn
      EventInvokeConfig: {MaximumRetryAttempts: 2, MaximumEventAgeInSeconds: 3600}
  ReleaseResourceLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-release-resource
      RetentionInDays: !Ref LogRetentionDays
  ReleaseResourceRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      Policies:
        - PolicyName: calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt ReleaseResourceLogs.Arn
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: !GetAtt Journal.Arn
              - Effect: Allow
                Action: states:StartExecution
                Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-releases
              - Effect: Allow
                Action: cloudformation:DescribeStacks
                Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/*

  VersionAction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-version-action
      CodeUri: target/lambda/version-action
      Role: !GetAtt VersionActionRole.Arn
      EventInvokeConfig: {MaximumRetryAttempts: 2, MaximumEventAgeInSeconds: 1200}
  VersionActionLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-version-action
      RetentionInDays: !Ref LogRetentionDays
  VersionActionRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns: [!Ref Reach]
      Policies:
        - PolicyName: calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt VersionActionLogs.Arn
              - Effect: Allow
                Action: ["codepipeline:PutJobFailureResult", "codepipeline:PutJobSuccessResult"]
                Resource: "*"
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:PutItem"]
                Resource: !GetAtt Journal.Arn
              - Effect: Allow
                Action: cloudformation:ListStackResources
                Resource: !Sub arn:${AWS::Partition}:cloudformation:*:${AWS::AccountId}:stack/*
              - Effect: Allow
                Action: ["lambda:GetFunction", "lambda:PublishVersion"]
                Resource: !Sub arn:${AWS::Partition}:lambda:*:${AWS::AccountId}:function:${FunctionPrefix}*

  AliasAction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-alias-action
      CodeUri: target/lambda/alias-action
      Role: !GetAtt AliasActionRole.Arn
      EventInvokeConfig: {MaximumRetryAttempts: 2, MaximumEventAgeInSeconds: 1200}
  AliasActionLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-alias-action
      RetentionInDays: !Ref LogRetentionDays
  AliasActionRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      Policies:
        - PolicyName: calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt AliasActionLogs.Arn
              - Effect: Allow
                Action: ["codepipeline:PutJobFailureResult", "codepipeline:PutJobSuccessResult"]
                Resource: "*"
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: !GetAtt Journal.Arn
              - Effect: Allow
                Action: states:StartExecution
                Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-releases

  InvokeAction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-invoke-action
      CodeUri: target/lambda/invoke-action
      Role: !GetAtt InvokeActionRole.Arn
      EventInvokeConfig: {MaximumRetryAttempts: 2, MaximumEventAgeInSeconds: 1200}
  InvokeActionLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-invoke-action
      RetentionInDays: !Ref LogRetentionDays
  InvokeActionRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns: [!Ref Reach]
      Policies:
        - PolicyName: calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt InvokeActionLogs.Arn
              - Effect: Allow
                Action: ["codepipeline:PutJobFailureResult", "codepipeline:PutJobSuccessResult"]
                Resource: "*"
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:PutItem"]
                Resource: !GetAtt Journal.Arn
              - Effect: Allow
                Action: states:StartExecution
                Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-releases
              - Effect: Allow
                Action: ["lambda:GetFunction", "lambda:InvokeFunction"]
                Resource: !Sub arn:${AWS::Partition}:lambda:*:${AWS::AccountId}:function:${FunctionPrefix}*

  ReleaseAction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-release-action
      CodeUri: target/lambda/release-action
      Role: !GetAtt ReleaseActionRole.Arn
      EventInvokeConfig: {MaximumRetryAttempts: 2, MaximumEventAgeInSeconds: 1200}
  ReleaseActionLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-release-action
      RetentionInDays: !Ref LogRetentionDays
  ReleaseActionRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      Policies:
        - PolicyName: calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt ReleaseActionLogs.Arn
              - Effect: Allow
                Action: ["codepipeline:PutJobFailureResult", "codepipeline:PutJobSuccessResult"]
                Resource: "*"
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: !GetAtt Journal.Arn
              - Effect: Allow
                Action: states:StartExecution
                Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-releases

  # Deployer names every front door. Whatever else needs the worker spells out its name, so that it can go first.
  ReleaseWorker:
    Type: AWS::Serverless::Function
    DependsOn:
      - Deployer
      - Operator
      - Viewer
      - Rescue
      - PatrolSchedule
      - StuckAlarm
      - LostRescueAlarm
      - NoProgressAlarm
      - ThrottledAlarm
    Properties:
      FunctionName: !Sub ${AWS::StackName}-release-worker
      CodeUri: target/lambda/release-worker
      Role: !GetAtt ReleaseWorkerRole.Arn
      ReservedConcurrentExecutions: !If [HasWorkerConcurrency, !Ref WorkerConcurrency, !Ref AWS::NoValue]
      MemorySize: !Ref WorkerMemory
      EventInvokeConfig: {MaximumRetryAttempts: 2, MaximumEventAgeInSeconds: 21600}
  ReleaseWorkerLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-release-worker
      RetentionInDays: !Ref LogRetentionDays
  ReleaseWorkerRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns: [!Ref Reach]
      Policies:
        - PolicyName: calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt ReleaseWorkerLogs.Arn
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:DeleteItem", "dynamodb:Query", "dynamodb:Scan"]
                Resource: !GetAtt Journal.Arn
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  StringEquals: {"events:source": lambda-release}
              - Effect: Allow
                Action: states:StartExecution
                Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-releases
              - Effect: Allow
                Action: cloudformation:ListStackResources
                Resource: !Sub arn:${AWS::Partition}:cloudformation:*:${AWS::AccountId}:stack/*
              # For Adopt, to see that CloudFormation will keep a native alias.
              - Effect: Allow
                Action: ["cloudformation:DescribeChangeSet", "cloudformation:DescribeStacks", "cloudformation:GetTemplate"]
                Resource:
                  - !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:changeSet/*
                  - !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/*
              - Effect: Allow
                Action:
                  - lambda:CreateAlias
                  - lambda:DeleteAlias
                  - lambda:DeleteProvisionedConcurrencyConfig
                  - lambda:GetAlias
                  - lambda:GetFunction
                  - lambda:GetFunctionScalingConfig
                  - lambda:GetPolicy
                  - lambda:GetProvisionedConcurrencyConfig
                  - lambda:InvokeFunction
                  - lambda:ListAliases
                  - lambda:ListDurableExecutionsByFunction
                  - lambda:ListProvisionedConcurrencyConfigs
                  - lambda:ListVersionsByFunction
                  - lambda:PublishVersion
                  - lambda:PutFunctionScalingConfig
                  - lambda:PutProvisionedConcurrencyConfig
                  - lambda:UpdateAlias
                Resource: !Sub arn:${AWS::Partition}:lambda:*:${AWS::AccountId}:function:${FunctionPrefix}*
              # Qualified ARNs only: without a qualifier this action deletes the whole function.
              - Effect: Allow
                Action: lambda:DeleteFunction
                Resource: !Sub arn:${AWS::Partition}:lambda:*:${AWS::AccountId}:function:${FunctionPrefix}*:*
              - Effect: Allow
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:*:${AWS::AccountId}:parameter/${ParameterPrefix}*
              - Effect: Allow
                Action:
                  - cloudwatch:DescribeAlarmHistory
                  - cloudwatch:DescribeAlarms
                  - cloudwatch:GetMetricData
                  - lambda:ListEventSourceMappings
                  - organizations:ListAccountsForParent
                  - organizations:ListOrganizationalUnitsForParent
                Resource: "*"
              - Effect: Allow
                Action: logs:FilterLogEvents
                Resource:
                  - !Sub arn:${AWS::Partition}:logs:*:${AWS::AccountId}:log-group:/aws/lambda/${FunctionPrefix}*
                  - !If
                    - HasLogGroupPrefix
                    - !Sub arn:${AWS::Partition}:logs:*:${AWS::AccountId}:log-group:${LogGroupPrefix}*
                    - !Ref AWS::NoValue

  TemplateMacro:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-template-macro
      CodeUri: target/lambda/template-macro
      Role: !GetAtt TemplateMacroRole.Arn
      MemorySize: 512
      Timeout: 60
  TemplateMacroLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-template-macro
      RetentionInDays: !Ref LogRetentionDays
  TemplateMacroRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      Policies:
        - PolicyName: calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt TemplateMacroLogs.Arn

Outputs:
  VersionToken:
    Description: The ServiceToken of Custom::LambdaVersion.
    Value: !GetAtt VersionResource.Arn
    Export:
      Name: !Sub ${AWS::StackName}-VersionToken
  AliasToken:
    Description: The ServiceToken of Custom::LambdaAlias.
    Value: !GetAtt AliasResource.Arn
    Export:
      Name: !Sub ${AWS::StackName}-AliasToken
  InvokeToken:
    Description: The ServiceToken of Custom::LambdaInvoke.
    Value: !GetAtt InvokeResource.Arn
    Export:
      Name: !Sub ${AWS::StackName}-InvokeToken
  ReleaseToken:
    Description: The ServiceToken of Custom::LambdaRelease.
    Value: !GetAtt ReleaseResource.Arn
    Export:
      Name: !Sub ${AWS::StackName}-ReleaseToken
  VersionAction:
    Description: The FunctionName of a pipeline's version action.
    Value: !Ref VersionAction
    Export:
      Name: !Sub ${AWS::StackName}-VersionAction
  AliasAction:
    Description: The FunctionName of a pipeline's alias action.
    Value: !Ref AliasAction
    Export:
      Name: !Sub ${AWS::StackName}-AliasAction
  InvokeAction:
    Description: The FunctionName of a pipeline's invoke action.
    Value: !Ref InvokeAction
    Export:
      Name: !Sub ${AWS::StackName}-InvokeAction
  ReleaseAction:
    Description: The FunctionName of a pipeline's release action.
    Value: !Ref ReleaseAction
    Export:
      Name: !Sub ${AWS::StackName}-ReleaseAction
  DeployerPolicy:
    Description: The managed policy for stack and pipeline roles.
    Value: !Ref Deployer
    Export:
      Name: !Sub ${AWS::StackName}-DeployerPolicy
  OperatorPolicy:
    Description: The managed policy for users of the command line.
    Value: !Ref Operator
    Export:
      Name: !Sub ${AWS::StackName}-OperatorPolicy
  ViewerPolicy:
    Description: The managed policy for those who may only look.
    Value: !Ref Viewer
    Export:
      Name: !Sub ${AWS::StackName}-ViewerPolicy
  Format:
    Description: The format of the journal. The command line works only with a backend of its own format.
    Value: "2"
  NotificationsRoleArn:
    Condition: HasTopic
    Description: The role that publishes to the topic. An encrypted topic's key must admit it.
    Value: !GetAtt NotificationsRole.Arn
  JournalTable:
    Description: The table that records releases.
    Value: !Ref Journal
  StateMachineArn:
    Description: The state machine that runs releases.
    Value: !Ref Releases
