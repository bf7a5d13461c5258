//! The resource types that call a function: where each names it, and what allows the call.

use Access::{Lambda, Permission, Role, Url};
use Tier::{All, First, Later};

use crate::kinds::FUNCTION;

pub const PERMISSION: &str = "AWS::Lambda::Permission";
pub const ASYNC_SETTINGS: &str = "AWS::Lambda::EventInvokeConfig";
pub const STATE_MACHINE: &str = "AWS::StepFunctions::StateMachine";
pub const API_GATEWAY: Access = Permission("apigateway");

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// A permission for this service, as the start of its principal spells it. Some can use a role instead.
    Permission(&'static str),
    Role,
    Url,
    /// Lambda makes the call itself.
    Lambda,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tier {
    /// Rerouted by default, and a permission that serves it alone moves with it. No type may join or leave this tier:
    /// the permission would be replaced in every running stack.
    First,
    /// Rerouted by default, and its permission is copied.
    Later,
    /// Rerouted with `RouteEvents: all`, and its permission is copied.
    All,
}

/// A property, then the key inside it at any depth. An empty key means the whole property.
type Place = (&'static str, &'static str);

#[rustfmt::skip]
pub const SITES: &[(&str, Tier, Access, &[Place])] = &[
    ("AWS::ApiGateway::Authorizer", First, API_GATEWAY, &[("AuthorizerUri", "")]),
    ("AWS::ApiGateway::Method", First, API_GATEWAY, &[("Integration", "Uri")]),
    ("AWS::ApiGateway::RestApi", First, API_GATEWAY, &[("Body", "authorizerUri"), ("Body", "uri")]),
    ("AWS::ApiGatewayV2::Api", First, API_GATEWAY, &[("Body", "authorizerUri"), ("Body", "uri"), ("Target", "")]),
    ("AWS::ApiGatewayV2::Authorizer", First, API_GATEWAY, &[("AuthorizerUri", "")]),
    ("AWS::ApiGatewayV2::Integration", First, API_GATEWAY, &[("IntegrationUri", "")]),
    ("AWS::Cognito::UserPool", First, Permission("cognito-idp"), &[("LambdaConfig", "")]),
    ("AWS::ElasticLoadBalancingV2::TargetGroup", First, Permission("elasticloadbalancing"), &[("Targets", "Id")]),
    ("AWS::Events::Rule", First, Permission("events"), &[("Targets", "Arn")]),
    ("AWS::IoT::TopicRule", First, Permission("iot"), &[("TopicRulePayload", "FunctionArn")]),
    ("AWS::Lambda::EventSourceMapping", First, Lambda, &[("FunctionName", "")]),
    ("AWS::Lambda::Url", First, Url, &[("TargetFunctionArn", "")]),
    ("AWS::Logs::SubscriptionFilter", First, Permission("logs"), &[("DestinationArn", "")]),
    ("AWS::Pipes::Pipe", First, Role, &[("Enrichment", ""), ("Target", "")]),
    ("AWS::S3::Bucket", First, Permission("s3"), &[("NotificationConfiguration", "Function")]),
    ("AWS::SNS::Subscription", First, Permission("sns"), &[("Endpoint", "")]),
    ("AWS::SNS::Topic", First, Permission("sns"), &[("Subscription", "Endpoint")]),
    ("AWS::Scheduler::Schedule", First, Role, &[("Target", "Arn")]),
    // CDK's. The Serverless Framework's Custom::S3 is missing on purpose: its handler builds a permission's id from
    // the function's name, which a colon makes invalid, and grants nothing on an Update.
    ("Custom::S3BucketNotifications", Later, Permission("s3"), &[("NotificationConfiguration", "LambdaFunctionArn")]),
    ("AWS::AppSync::Api", All, Permission("appsync"), &[("EventConfig", "AuthorizerUri")]),
    ("AWS::AppSync::DataSource", All, Role, &[("LambdaConfig", "")]),
    ("AWS::AppSync::FunctionConfiguration", All, Permission("appsync"), &[("SyncConfig", "LambdaConflictHandlerArn")]),
    ("AWS::AppSync::GraphQLApi", All, Permission("appsync"),
        &[("LambdaAuthorizerConfig", "AuthorizerUri"), ("AdditionalAuthenticationProviders", "AuthorizerUri")]),
    ("AWS::AppSync::Resolver", All, Permission("appsync"), &[("SyncConfig", "LambdaConflictHandlerArn")]),
    ("AWS::Bedrock::Agent", All, Permission("bedrock"), &[("ActionGroups", "Lambda"), ("CustomOrchestration", "Lambda")]),
    ("AWS::BedrockAgentCore::Gateway", All, Role, &[("InterceptorConfigurations", "Arn")]),
    ("AWS::BedrockAgentCore::GatewayTarget", All, Role, &[("TargetConfiguration", "LambdaArn")]),
    ("AWS::CloudWatch::Alarm", All, Permission("lambda"), ALARM_ACTIONS),
    ("AWS::CloudWatch::CompositeAlarm", All, Permission("lambda"), ALARM_ACTIONS),
    ("AWS::CodeCommit::Repository", All, Permission("codecommit"), &[("Triggers", "DestinationArn")]),
    ("AWS::Config::ConfigRule", All, Permission("config"), &[("Source", "SourceIdentifier")]),
    ("AWS::IoT::Authorizer", All, Permission("iot"), &[("AuthorizerFunctionArn", "")]),
    ("AWS::IoT::ProvisioningTemplate", All, Permission("iot"), &[("PreProvisioningHook", "TargetArn")]),
    ("AWS::KinesisFirehose::DeliveryStream", All, Role, &[(ANY_PROPERTY, "ParameterValue")]),
    (ASYNC_SETTINGS, All, Role, &[("DestinationConfig", "Destination")]),
    (FUNCTION, All, Role, &[("Environment", "Variables")]),
    ("AWS::Lex::Bot", All, Permission("lexv2"), &[("TestBotAliasSettings", "LambdaArn")]),
    ("AWS::Lex::BotAlias", All, Permission("lexv2"), &[("BotAliasLocaleSettings", "LambdaArn")]),
    ("AWS::S3ObjectLambda::AccessPoint", All, Role, &[("ObjectLambdaConfiguration", "FunctionArn")]),
    ("AWS::SES::ReceiptRule", All, Permission("ses"), &[("Rule", "FunctionArn")]),
    ("AWS::SSM::Document", All, Role, &[("Content", "FunctionName")]),
    ("AWS::SecretsManager::RotationSchedule", All, Permission("secretsmanager"), &[("RotationLambdaARN", "")]),
    (STATE_MACHINE, All, Role, &[("Definition", ""), ("DefinitionString", ""), ("DefinitionSubstitutions", "")]),
    ("AWS::Transfer::Server", All, Permission("transfer"), &[("IdentityProviderDetails", "Function")]),
    ("AWS::Transfer::Workflow", All, Role, &[("Steps", "Target"), ("OnExceptionSteps", "Target")]),
    ("AWS::VpcLattice::TargetGroup", All, Permission("vpc-lattice"), &[("Targets", "Id")]),
];

pub const ANY_PROPERTY: &str = "*";
const ALARM_ACTIONS: &[Place] = &[
    ("AlarmActions", ""),
    ("OKActions", ""),
    ("InsufficientDataActions", ""),
];

/// `None` for a type that the macro does not know.
pub fn site(kind: &str) -> Option<(Tier, Access)> {
    SITES
        .iter()
        .find(|site| site.0 == kind)
        .map(|&(_, tier, access, _)| (tier, access))
}

/// Whether a resource of this type is pointed at an alias by default.
pub fn is_routed_kind(kind: &str) -> bool {
    matches!(kind, PERMISSION | ASYNC_SETTINGS) || site(kind).is_some_and(|(tier, _)| tier != All)
}
