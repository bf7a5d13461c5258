AWSTemplateFormatVersion: "2010-09-09"
Description: Lets one environment of one GitHub repository upload code and release it. Deploy it once for each environment.

Parameters:
  Repository:
    Type: String
    AllowedPattern: "[A-Za-z0-9_.@-]+/[A-Za-z0-9_.@-]+"
    ConstraintDescription: must be OWNER/NAME, with no wildcard
    Description: OWNER/NAME, spelt as in the sub claim of the repository's tokens.
  Environment:
    Type: String
    MinLength: 1
    Description: The GitHub environment whose jobs may assume the role.
  FunctionPrefix:
    Type: String
    AllowedPattern: "[A-Za-z0-9_-]{1,64}"
    ConstraintDescription: must be the start of a function name, with no wildcard
    Description: The role may change the code of functions whose names start with this.
  CodeBucket:
    Type: String
    Default: ""
    AllowedPattern: "[a-z0-9.-]*"
    ConstraintDescription: must be empty, or the name of a bucket
    Description: The bucket that Code or --bucket names, if there is one. Give each environment its own.
  Backend:
    Type: String
    MinLength: 1
    Description: >-
      This environment's own backend, which was deployed with the same FunctionPrefix. The role can release any function
      that the backend reaches.

Conditions:
  HasCodeBucket: !Not [!Equals [!Ref CodeBucket, ""]]

Resources:
  # The account must have GitHub's OpenID Connect provider already. It can have only one, so it is not made here.
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              Federated: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:oidc-provider/token.actions.githubusercontent.com
            Action: sts:AssumeRoleWithWebIdentity
            Condition:
              StringEquals:
                token.actions.githubusercontent.com:aud: sts.amazonaws.com
                token.actions.githubusercontent.com:sub: !Sub repo:${Repository}:environment:${Environment}
      ManagedPolicyArns:
        - Fn::ImportValue: !Sub ${Backend}-OperatorPolicy
      Policies:
        - PolicyName: upload
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: lambda:UpdateFunctionCode
                Resource: !Sub arn:${AWS::Partition}:lambda:*:${AWS::AccountId}:function:${FunctionPrefix}*
              - !If
                - HasCodeBucket
                - Effect: Allow
                  Action: ["s3:GetObject", "s3:GetObjectVersion"]
                  Resource: !Sub arn:${AWS::Partition}:s3:::${CodeBucket}/*
                - !Ref AWS::NoValue
              - !If
                - HasCodeBucket
                - Effect: Allow
                  Action: s3:PutObject
                  Resource: !Sub arn:${AWS::Partition}:s3:::${CodeBucket}/lambda-release/*
                - !Ref AWS::NoValue

Outputs:
  RoleArn:
    Description: The value of the environment's variable AWS_ROLE_ARN.
    Value: !GetAtt Role.Arn
