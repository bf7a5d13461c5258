//! The resource types that send events to a function, and where each names it.

use indexmap::IndexSet;
use serde_json::Value;

use super::Rerouted;
use super::qualify::{Suffix, qualify};
use super::routes::Routes;
use crate::expression::children_mut;
use crate::template::Template;

pub const FUNCTION_URL: &str = "function URL";

/// The type, the calling service, the property, and the key inside it at any depth (or the whole property).
const SITES: &[(&str, &str, &str, Option<&str>)] = &[
    ("AWS::ApiGateway::Authorizer", "apigateway", "AuthorizerUri", None),
    ("AWS::ApiGateway::Method", "apigateway", "Integration", Some("Uri")),
    ("AWS::ApiGateway::RestApi", "apigateway", "Body", Some("authorizerUri")),
    ("AWS::ApiGateway::RestApi", "apigateway", "Body", Some("uri")),
    ("AWS::ApiGatewayV2::Api", "apigateway", "Body", Some("authorizerUri")),
    ("AWS::ApiGatewayV2::Api", "apigateway", "Body", Some("uri")),
    ("AWS::ApiGatewayV2::Api", "apigateway", "Target", None),
    ("AWS::ApiGatewayV2::Authorizer", "apigateway", "AuthorizerUri", None),
    ("AWS::ApiGatewayV2::Integration", "apigateway", "IntegrationUri", None),
    ("AWS::Cognito::UserPool", "cognito-idp", "LambdaConfig", None),
    ("AWS::ElasticLoadBalancingV2::TargetGroup", "elasticloadbalancing", "Targets", Some("Id")),
    ("AWS::Events::Rule", "events", "Targets", Some("Arn")),
    ("AWS::IoT::TopicRule", "iot", "TopicRulePayload", Some("FunctionArn")),
    ("AWS::Lambda::EventSourceMapping", "", "FunctionName", None),
    ("AWS::Lambda::Url", FUNCTION_URL, "TargetFunctionArn", None),
    ("AWS::Logs::SubscriptionFilter", "logs", "DestinationArn", None),
    ("AWS::Pipes::Pipe", "", "Enrichment", None),
    ("AWS::Pipes::Pipe", "", "Target", None),
    ("AWS::S3::Bucket", "s3", "NotificationConfiguration", Some("Function")),
    ("AWS::SNS::Subscription", "sns", "Endpoint", None),
    ("AWS::SNS::Topic", "sns", "Subscription", Some("Endpoint")),
    ("AWS::Scheduler::Schedule", "", "Target", Some("Arn")),
];

pub fn reroute(template: &mut Template, routes: &Routes) -> Vec<Rerouted> {
    let mut rerouted = Vec::new();
    for &(kind, service, property, key) in SITES {
        for id in template.ids_of(&[kind]) {
            let properties = template.properties(&id);
            if properties.get(property).is_none() || properties.get("Qualifier").is_some() {
                continue;
            }
            let mut functions = IndexSet::new();
            qualify_under(&mut template.properties_mut(&id)[property], key, &mut |function| {
                routes.suffix(function).inspect(|_| _ = functions.insert(function.to_owned()))
            });
            rerouted.extend(functions.into_iter().map(|function| Rerouted { id: id.clone(), function, service }));
        }
    }
    rerouted
}

fn qualify_under(value: &mut Value, key: Option<&str>, suffix: &mut Suffix) {
    let Some(name) = key else { return qualify(value, suffix) };
    if let Some(found) = value.get_mut(name) {
        qualify(found, suffix);
    }
    children_mut(value).into_iter().for_each(|child| qualify_under(child, key, suffix));
}
