// CloudFormation calls a custom resource only when its own properties change. So the release carries a hash of each
// function's definition, and every value in it that is known only at deployment.

import { createHash } from "node:crypto";
import type { CfnElement, CfnResource, Stack } from "aws-cdk-lib";
import { call, children, definitionOf, elementsOf, isResource, ownReferences, references } from "./template";

/** Listed this way round so that a property that Lambda adds later counts as a change. The macro has the same list. */
const UNVERSIONED = [
  "CodeSigningConfigArn",
  "FunctionName",
  "FunctionScalingConfig",
  "PublishToLatestPublished",
  "RecursiveLoop",
  "ReservedConcurrentExecutions",
  "RuntimeManagementConfig",
  "Tags",
];
const SECRET_ATTRIBUTES = ["SecretAccessKey", "ClientSecret"];
const SECRET_REFERENCE = /\{\{resolve:(secretsmanager|ssm-secure):/;
const PLAIN_REFERENCE = /\{\{resolve:ssm:[^${}]+\}\}/g;

/** What a release in `stack` must carry, to be updated whenever one of these functions changes. */
export function triggersOf(stack: Stack, functions: Map<string, CfnResource>): object {
  const stacks = new Map<Stack, Map<string, CfnElement>>();
  const hashes = new Map<string, string>();
  const values: unknown[] = [];
  for (const [key, fn] of functions) {
    const source = representative(stack, fn) ?? fn;
    const elements = stacks.get(source.stack) ?? elementsOf(source.stack);
    stacks.set(source.stack, elements);
    const properties = versioned(source);
    const hashed = JSON.stringify([properties, inputsOf(properties, elements).map(versioned)]);
    hashes.set(key, createHash("sha256").update(hashed).digest("hex").slice(0, 32));
    // Another stack's values would have to be exported, and an export that is in use cannot change.
    if (source.stack === stack) {
      values.push(...lateValues(properties, elements));
    }
  }
  return { Hashes: Object.fromEntries(hashes), Values: unique(values) };
}

/** The resource of `stack` that changes with this one: itself, or the nested stack that holds it. */
function representative(stack: Stack, resource: CfnResource | undefined): CfnResource | undefined {
  return !resource || resource.stack === stack ? resource : representative(stack, resource.stack.nestedStackResource);
}

function versioned(element: CfnElement): object {
  const definition = definitionOf(element) ?? {};
  if (!definition.Properties) {
    return definition;
  }
  return Object.fromEntries(Object.entries(definition.Properties).filter(([name]) => !UNVERSIONED.includes(name)));
}

/** The layers, parameters and mappings that a value uses. */
function inputsOf(value: unknown, elements: Map<string, CfnElement>): CfnElement[] {
  const used = (id: string): CfnElement[] => [elements.get(id) ?? []].flat();
  const isInput = (it: CfnElement): boolean => isResource(it, "AWS::Lambda::LayerVersion") || isParameter(it);
  const referenced = references(value).flatMap(({ id }) => used(id));
  return [...referenced.filter(isInput), ...mappingNames(value).flatMap(used)];
}

function mappingNames(value: unknown): string[] {
  const [name, argument] = call(value) ?? [];
  return [
    ...(name === "Fn::FindInMap" ? [String(children(argument)[0])] : []),
    ...children(value).flatMap(mappingNames),
  ];
}

function lateValues(value: unknown, elements: Map<string, CfnElement>): unknown[] {
  const within = (it: unknown): unknown[] => unique(lateValues(it, elements));
  if (typeof value === "string") {
    return value.match(PLAIN_REFERENCE) ?? [];
  }
  const [name, argument] = call(value) ?? [];
  if (name === "Fn::If") {
    // A branch may name a resource that exists only under its condition.
    const [condition, yes, no] = children(argument);
    return [{ "Fn::If": [condition, ["yes", ...within(yes)], ["no", ...within(no)]] }];
  }
  const own = ownReferences(value)
    .filter(({ id, attribute }) => elements.has(id) && !isSecret(elements.get(id), attribute))
    .map(({ id, attribute }) => (attribute ? { "Fn::GetAtt": [id, attribute] } : { Ref: id }));
  return [...own, ...children(value).flatMap(within)];
}

/** CloudFormation sends a custom resource its properties in clear text, so these must stay out. */
function isSecret(element: CfnElement | undefined, attribute = ""): boolean {
  if (element && isParameter(element)) {
    return element.noEcho || SECRET_REFERENCE.test(JSON.stringify(definitionOf(element)));
  }
  return SECRET_ATTRIBUTES.includes(attribute);
}

function isParameter(element: CfnElement): element is CfnElement & { noEcho: boolean } {
  return "noEcho" in element;
}

function unique(values: unknown[]): unknown[] {
  return [...new Map(values.map((value) => [JSON.stringify(value), value])).values()];
}
