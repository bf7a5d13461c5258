import { App, Duration, Stack } from "aws-cdk-lib";
import * as lambda from "aws-cdk-lib/aws-lambda";
import { SqsEventSource } from "aws-cdk-lib/aws-lambda-event-sources";
import { Queue } from "aws-cdk-lib/aws-sqs";
import { Release } from "lambda-release-cdk";

const stack = new Stack(new App(), "shop");

const orders = new lambda.Function(stack, "Orders", {
  runtime: lambda.Runtime.NODEJS_22_X,
  handler: "index.handler",
  code: lambda.Code.fromAsset("orders"),
  environment: { GREETING: "Hello" },
});

const release = new Release(stack, "Release", {
  alias: "live",
  functions: { Orders: orders },
  beforeTraffic: [{ function: orders, expect: { "/statusCode": 200 } }],
  steps: [{ weight: 10, wait: Duration.minutes(5) }],
  keepVersions: 5,
});

const live = release.alias("Orders");
live.addEventSource(new SqsEventSource(new Queue(stack, "Queue")));
release.addAlarm(live.metricErrors().createAlarm(stack, "Errors", { threshold: 1, evaluationPeriods: 1 }));
