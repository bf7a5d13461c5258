AWSTemplateFormatVersion: "2010-09-09"
Description: The role through which a lambda-release backend in another account releases and invokes functions here.

Parameters:
  HubAccountId:
    Type: String
    AllowedPattern: "[0-9]{12}"
    ConstraintDescription: must be an account id of 12 digits
    Description: The account that holds the backend.
  HubPrincipals:
    Type: CommaDelimitedList
    Default: "*"
    Description: >-
      ARN patterns of the hub's roles that may assume this one, such as arn:aws:iam::111111111111:role/lambda-release-*.
      The default leaves the choice to the hub's own policies.
  RoleName:
    Type: String
    Default: lambda-release-spoke
    AllowedPattern: "[A-Za-z0-9_+=,.@-]{1,64}"
    ConstraintDescription: must be the name of a role, with no path or wildcard
    Description: The same as the backend's SpokeRoleName.
  ExternalId:
    Type: String
    Default: ""
    AllowedPattern: "([A-Za-z0-9_+=,.@:/-]{2,})?"
    MaxLength: 1224
    ConstraintDescription: must be empty, or 2 to 1224 letters, digits and _+=,.@:/-
    Description: The same as the backend's ExternalId. Empty means that none is needed.
  FunctionPrefix:
    Type: String
    Default: ""
    AllowedPattern: "[A-Za-z0-9_-]{0,64}"
    ConstraintDescription: must be the start of a function name, with no wildcard
    Description: The role reaches only functions whose names start with this. Empty means all functions.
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
    Description: The role reads only SSM parameters whose names start with this, leading slash aside. Empty means all.
  PermissionsBoundary:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:iam::([0-9]{12}|aws):policy/.+)?"
    ConstraintDescription: must be empty, or the ARN of a managed policy
    Description: The role's permissions boundary. Empty means none.

Conditions:
  HasLogGroupPrefix: !Not [!Equals [!Ref LogGroupPrefix, ""]]
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundary, ""]]
  HasExternalId: !Not [!Equals [!Ref ExternalId, ""]]

Resources:
  # A role serves every Region, so a stack set deploys this template to just one.
  SpokeRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Ref RoleName
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      Description: Assumed by lambda-release in the hub account.
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              AWS: !Sub arn:${AWS::Partition}:iam::${HubAccountId}:root
            Action: sts:AssumeRole
            Condition:
              StringLike: {"aws:PrincipalArn": !Ref HubPrincipals}
              StringEquals: !If [HasExternalId, {"sts:ExternalId": !Ref ExternalId}, !Ref AWS::NoValue]
      Policies:
        - PolicyName: calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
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
                Action: cloudformation:ListStackResources
                Resource: !Sub arn:${AWS::Partition}:cloudformation:*:${AWS::AccountId}:stack/*
              - Effect: Allow
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:*:${AWS::AccountId}:parameter/${ParameterPrefix}*
              # Mappings and metrics cannot be asked for by resource, and composite alarms are returned only to a grant on "*".
              - Effect: Allow
                Action:
                  - cloudwatch:DescribeAlarmHistory
                  - cloudwatch:DescribeAlarms
                  - cloudwatch:GetMetricData
                  - lambda:ListEventSourceMappings
                Resource: "*"
              - Effect: Allow
                Action: logs:FilterLogEvents
                Resource:
                  - !Sub arn:${AWS::Partition}:logs:*:${AWS::AccountId}:log-group:/aws/lambda/${FunctionPrefix}*
                  - !If
                    - HasLogGroupPrefix
                    - !Sub arn:${AWS::Partition}:logs:*:${AWS::AccountId}:log-group:${LogGroupPrefix}*
                    - !Ref AWS::NoValue

Outputs:
  RoleArn:
    Description: The role that the backend assumes.
    Value: !GetAtt SpokeRole.Arn
