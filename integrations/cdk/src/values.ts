// The values in a function's definition that are known only at deployment.

import type { CfnElement, CfnParameter } from "aws-cdk-lib";
import { call, children, definitionOf, ownReferences, references } from "./template";

const SECRET_ATTRIBUTES = ["SecretAccessKey", "ClientSecret"];
const SECRET_REFERENCE = /\{\{resolve:(secretsmanager|ssm-secure):/;
const PLAIN_REFERENCE = /\{\{resolve:ssm:[^${}]+\}\}/g;
/** The one pseudo parameter that can change while its stack lives. */
const TOPICS = "AWS::NotificationARNs";
/**
 * These give the same result for the same arguments, as an export that is in use cannot change. Listed this way round
 * so that a function that CloudFormation adds later counts as a value.
 */
const STEADY = [
  "Fn::Base64",
  "Fn::Cidr",
  "Fn::FindInMap",
  "Fn::GetAtt",
  "Fn::ImportValue",
  "Fn::Join",
  "Fn::Length",
  "Fn::Select",
  "Fn::Split",
  "Fn::Sub",
  "Fn::ToJsonString",
  "Ref",
];

/** `elements` are those of the value's stack. No secret is among the results. */
export function lateValues(value: unknown, elements: Map<string, CfnElement>): unknown[] {
  const within = (part: unknown): unknown[] => unique(lateValues(part, elements));
  if (typeof value === "string") {
    return value.match(PLAIN_REFERENCE) ?? [];
  }
  const [name, argument] = call(value) ?? [];
  if (name === "Fn::If") {
    // A branch may name a resource that exists only under its condition.
    const [condition, yes, no] = children(argument);
    return [{ "Fn::If": [condition, ["yes", ...within(yes)], ["no", ...within(no)]] }];
  }
  if (name !== undefined && looksOutside(name, value) && !holdsSecret(value, elements)) {
    return [value];
  }
  const own = ownReferences(value)
    .filter(({ id, attribute }) => (elements.has(id) || id === TOPICS) && !isSecret(elements.get(id), attribute))
    .map(({ id, attribute }) => (attribute ? { "Fn::GetAtt": [id, attribute] } : { Ref: id }));
  return [...own, ...children(value).flatMap(within)];
}

/** A reference to Parameter Store that is built from pieces means something only as a whole. */
function looksOutside(name: string, value: unknown): boolean {
  const withoutPlainReferences = JSON.stringify(value).replace(PLAIN_REFERENCE, "");
  return !STEADY.includes(name) || withoutPlainReferences.includes("{{resolve:ssm:");
}

function holdsSecret(value: unknown, elements: Map<string, CfnElement>): boolean {
  return (
    SECRET_REFERENCE.test(JSON.stringify(value)) ||
    references(value).some(({ id, attribute }) => isSecret(elements.get(id), attribute))
  );
}

/** CloudFormation sends a custom resource its properties in clear text, so these must stay out. */
function isSecret(element: CfnElement | undefined, attribute = ""): boolean {
  if (element && isParameter(element)) {
    return element.noEcho || SECRET_REFERENCE.test(JSON.stringify(definitionOf(element)));
  }
  return SECRET_ATTRIBUTES.includes(attribute);
}

export function isParameter(element: CfnElement | undefined): element is CfnParameter {
  return element !== undefined && "noEcho" in element;
}

export function unique(values: unknown[]): unknown[] {
  return [...new Map(values.map((value) => [JSON.stringify(value), value])).values()];
}
